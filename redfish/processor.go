package redfish

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/vino-bmc/vino-bmc/vm"
)

const (
	processorsPath = systemPath + "/Processors"

	processorsType odataType = "#ProcessorCollection.ProcessorCollection"
	processorType  odataType = "#Processor.v1_22_0.Processor"
)

func (s *Service) processorFamily() family {
	return family{
		types: []odataType{processorsType, processorType},
		routes: []route{
			{http.MethodGet, processorsPath, login, s.listProcessors},
			{http.MethodGet, processorsPath + "/{processor}", login, s.getProcessor},
		},
	}
}

// socket is a processor package with the threads that the guest starts with.
type socket struct {
	id             string
	cores, threads int
}

// sockets fills packages in turn, as libvirt does, and leaves out empty ones.
func sockets(cpu vm.CPU) []socket {
	var list []socket
	perCore := max(cpu.Threads, 1)
	for left := cpu.Online; left > 0; {
		threads := min(left, max(cpu.Cores, 1)*perCore)
		list = append(list, socket{"CPU" + strconv.Itoa(len(list)), (threads + perCore - 1) / perCore, threads})
		left -= threads
	}
	return list
}

type processorSummary struct {
	Count, CoreCount, LogicalProcessorCount int
	Model                                   string
}

func summarizeProcessors(cpu vm.CPU) processorSummary {
	summary := processorSummary{LogicalProcessorCount: cpu.Online, Model: processorModel(cpu)}
	for _, s := range sockets(cpu) {
		summary.Count++
		summary.CoreCount += s.cores
	}
	return summary
}

func processorModel(cpu vm.CPU) string { return cmp.Or(cpu.Model, "Virtual CPU") }

type processor struct {
	resource
	architecture
	Socket                   string
	ProcessorType            string
	Manufacturer             string `json:",omitempty"`
	Model                    string
	TotalCores, TotalThreads int
	Status                   status
}

type architecture struct{ ProcessorArchitecture, InstructionSet string }

// architectures is keyed by libvirt's names.
var architectures = map[string]architecture{
	"x86_64":   {"x86", "x86-64"},
	"i686":     {"x86", "x86"},
	"aarch64":  {"ARM", "ARM-A64"},
	"armv7l":   {"ARM", "ARM-A32"},
	"ppc64":    {"Power", "PowerISA"},
	"ppc64le":  {"Power", "PowerISA"},
	"riscv32":  {"RISC-V", "RV32"},
	"riscv64":  {"RISC-V", "RV64"},
	"mips":     {"MIPS", "MIPS32"},
	"mipsel":   {"MIPS", "MIPS32"},
	"mips64":   {"MIPS", "MIPS64"},
	"mips64el": {"MIPS", "MIPS64"},
}

func (s *Service) listProcessors(r *request) (any, error) {
	members := linkEach(sockets(r.machine.CPU), func(s socket) string { return r.uri(s.id) })
	return newCollection(processorsType, r.uri(), "Processors", members), nil
}

func (s *Service) getProcessor(r *request) (any, error) {
	cpu := r.machine.CPU
	p, err := pick(r, "processor", sockets(cpu), func(s socket) string { return s.id })
	if err != nil {
		return nil, err
	}
	return processor{
		resource:      newResource(processorType, r.uri(), "Processor"),
		architecture:  cmp.Or(architectures[r.machine.Arch], architecture{"OEM", "OEM"}),
		Socket:        p.id,
		ProcessorType: "CPU",
		Manufacturer:  cpu.Vendor,
		Model:         processorModel(cpu),
		TotalCores:    p.cores,
		TotalThreads:  p.threads,
		Status:        statusOK,
	}, nil
}
