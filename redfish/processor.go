package redfish

import (
	"cmp"
	"strconv"

	"github.com/vino-bmc/vino-bmc/vm"
)

func init() {
	register(FeaturesFull, []Resource{
		{Path: SystemPath.Sub("Processors"), Schema: "ProcessorCollection", Linked: true, Get: Allow(login, listProcessors)},
		{Path: SystemPath.Sub("Processors/{processor}"), Schema: "Processor.v1_22_0", Get: Allow(login, getProcessor)},
	})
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
	Common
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

func listProcessors(r *Request) (any, error) {
	return listOf(r, "Processors", sockets(r.Machine.CPU), func(s socket) string { return s.id }), nil
}

func getProcessor(r *Request) (any, error) {
	cpu := r.Machine.CPU
	p, err := pick(r, "processor", sockets(cpu), func(s socket) string { return s.id })
	if err != nil {
		return nil, err
	}
	return processor{
		Common:        r.Common("Processor"),
		architecture:  cmp.Or(architectures[r.Machine.Arch], architecture{"OEM", "OEM"}),
		Socket:        p.id,
		ProcessorType: "CPU",
		Manufacturer:  cpu.Vendor,
		Model:         processorModel(cpu),
		TotalCores:    p.cores,
		TotalThreads:  p.threads,
		Status:        statusOK,
	}, nil
}
