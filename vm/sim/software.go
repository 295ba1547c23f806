package sim

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/vm"
)

// screenLines is how many of the software's lines fit below the banner.
const screenLines = 20

// Software is what simulated guests run.
type Software interface {
	// Scan reads a volume to its end while it is uploaded. The volume keeps the
	// notes in place of its bytes.
	Scan(volume io.Reader) (notes string, err error)
	// Run is called on a new goroutine at each boot, and may return while its
	// work goes on. ctx ends when the guest stops or reboots.
	Run(ctx context.Context, guest *Guest)
}

// Install gives all guests software, for the uploads and boots to come. It runs
// at once in those that have booted already, or were restored with a [Guest.Memory].
func (h *Host) Install(software Software) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.software = software
	for _, d := range h.domains {
		if d.guest.awaitsSoftware {
			h.runSoftware(d, d.liveDef())
		}
	}
}

func (h *Host) scan(volume io.Reader) (notes string, err error) {
	h.mu.Lock()
	software := h.software
	h.mu.Unlock()
	if software != nil {
		return software.Scan(volume)
	}
	_, err = io.Copy(io.Discard, volume)
	return "", err
}

func (h *Host) runSoftware(d *domain, def *domxml.Domain) {
	if d.guest.awaitsSoftware = h.software == nil; d.guest.awaitsSoftware {
		return
	}
	g := &Guest{UUID: d.uuid, Name: d.name, Boot: d.guest.boot, Memory: d.guest.memory, host: h, domain: d}
	for _, drive := range def.Drives() {
		v, _ := h.volumeOf(drive)
		switch kind := kindOf(drive); {
		case v == nil || v.notes == "":
		case drive.Target == g.Boot.Device:
			g.BootNotes = v.notes
		case kind == vm.TargetUSB || kind == vm.TargetFloppy:
			g.OtherNotes = append(g.OtherNotes, v.notes)
		}
	}
	g.ctx, d.guest.end = context.WithCancel(context.Background())
	go h.software.Run(g.ctx, g)
}

func (g *guest) endSoftware() {
	if g.end != nil {
		g.end()
	}
	g.awaitsSoftware, g.end, g.lines, g.memory = false, nil, nil, ""
}

// Guest is a machine as the software of one boot sees it. Once that boot is
// over, its methods do nothing.
type Guest struct {
	UUID, Name string
	Boot       Boot
	// BootNotes are what [Software.Scan] noted of the medium that booted, and
	// OtherNotes of the USB sticks and floppies beside it.
	BootNotes  string
	OtherNotes []string
	// Memory is empty, unless this boot began in an earlier process: see [Guest.Remember].
	Memory string

	ctx    context.Context
	host   *Host
	domain *domain
	// hardware is kept, under the host's lock, for as long as the definitions are those described.
	hardware  Hardware
	described [2]string
}

func (g *Guest) read(fn func(*domain)) {
	g.host.mu.Lock()
	defer g.host.mu.Unlock()
	if g.ctx.Err() == nil {
		fn(g.domain)
	}
}

func (g *Guest) change(fn func(*domain)) {
	g.read(fn)
	g.host.touch()
}

// Print writes a line to the serial console and the screen.
func (g *Guest) Print(line string) {
	line = printable(line) + "\r\n"
	g.change(func(d *domain) {
		d.guest.lines = append(d.guest.lines[max(len(d.guest.lines)+1-screenLines, 0):], line)
		d.guest.print(line)
	})
}

// printable keeps a text from steering a viewer's terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}

// Remember sets what [Host.Keep] stores of the running software. A host that is not kept does not call describe.
func (g *Guest) Remember(describe func() string) {
	if g.host.kept.Load() {
		memory := describe()
		g.change(func(d *domain) { d.guest.memory = memory })
	}
}

// Running is false while the guest is paused, and once the boot is over.
func (g *Guest) Running() (running bool) {
	g.read(func(d *domain) { running = !d.paused })
	return running
}

// PowerOff shuts the guest down.
func (g *Guest) PowerOff() { g.change(g.host.shutDown) }

// Reboot resets the guest.
func (g *Guest) Reboot() { g.change(g.host.reset) }

// WriteDisk replaces what a disk holds by a system with a name. An empty name erases it.
func (g *Guest) WriteDisk(id, name string) {
	disks := g.Hardware().Disks
	g.change(func(*domain) {
		if i := slices.IndexFunc(disks, func(d Disk) bool { return d.ID == id }); i >= 0 && name == "" {
			delete(g.host.written, disks[i].file)
		} else if i >= 0 {
			g.host.written[disks[i].file] = printable(name)
		}
	})
}

// Hardware is what a guest finds in its machine.
type Hardware struct {
	Arch        string
	CPU         vm.CPU
	MemoryBytes int64
	SMBIOS      vm.SMBIOS
	NICs        []vm.NIC
	Disks       []Disk
	// Versions has the firmware versions that updates have set, by component.
	Versions map[string]string
}

// Disk is a fixed disk and its capacity.
type Disk struct {
	vm.Disk
	Bytes int64
	file  string
}

// Hardware describes the running machine. The result is shared, so treat it as read-only.
func (g *Guest) Hardware() (hw Hardware) {
	g.read(func(d *domain) {
		if definitions := [2]string{d.live, d.saved}; definitions != g.described {
			g.hardware, g.described = g.host.hardwareOf(d), definitions
		}
		hw = g.hardware
	})
	return hw
}

func (h *Host) hardwareOf(d *domain) Hardware {
	def := d.liveDef()
	var state domxml.State
	if saved, err := domxml.Parse(cmp.Or(d.saved, d.live)); err == nil {
		state, _ = saved.State() // Without it there are no updates and no media.
	}
	hw := Hardware{
		Arch: def.Kind().Arch, CPU: vm.CPU(def.CPU(h.cpu())), MemoryBytes: def.MemoryBytes(),
		SMBIOS: vm.SMBIOS(def.SMBIOS()), Versions: state.Versions,
	}
	for _, nic := range def.NICs() {
		hw.NICs = append(hw.NICs, vm.NIC(nic))
	}
	for _, drive := range def.Drives() {
		isMedium := slices.ContainsFunc(state.Media, func(m domxml.Medium) bool { return m.Drive == drive.Target })
		if !drive.Removable() && !isMedium {
			disk := vm.Disk{ID: drive.Target, Bus: drive.Bus, Serial: drive.Serial, WWN: drive.WWN, Model: drive.Model, SSD: drive.SSD}
			hw.Disks = append(hw.Disks, Disk{disk, h.sizeOf(drive), h.fileOf(drive)})
		}
	}
	return hw
}

func hostCPU(capabilities string) func() domxml.HostCPU {
	return sync.OnceValue(func() domxml.HostCPU {
		cpu, _ := domxml.ParseHostCPU(cmp.Or(capabilities, largeHost())) // Otherwise the model is unknown.
		return cpu
	})
}
