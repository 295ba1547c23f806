package sim

import (
	"fmt"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
)

const (
	imagesDir      = "/var/lib/libvirt/images"
	libvirtVersion = 11_000_000
)

// readyMachine builds the nth of [Options.Machines]. It is the same on every run.
func readyMachine(n int, opts Options) *domain {
	name := fmt.Sprintf("sim-%d", n)
	id := uuid.NewSHA1(uuid.NameSpaceURL, []byte("urn:vino-bmc:"+name)).String()
	saved := fmt.Sprintf(readyXML, name, id, imagesDir, byte(n>>16), byte(n>>8), byte(n))
	if opts.Manufacturer != "" {
		def, _ := domxml.Parse(saved) // It is our own.
		def.SetMaker(opts.Manufacturer, opts.Product)
		saved = def.String()
	}
	return &domain{uuid: id, name: name, ready: true, saved: saved}
}

const readyXML = `<domain type="kvm"><name>%[1]s</name><uuid>%[2]s</uuid>` +
	`<memory unit="KiB">4194304</memory><vcpu>2</vcpu>` +
	`<os firmware="efi"><type arch="x86_64" machine="q35">hvm</type><firmware>` +
	`<feature enabled="no" name="enrolled-keys"/><feature enabled="no" name="secure-boot"/></firmware><boot dev="hd"/></os>` +
	`<features><acpi/></features><cpu mode="host-model"/><devices>` +
	`<disk type="file" device="disk"><driver name="qemu" type="qcow2"/><source file="%[3]s/%[1]s.qcow2"/><target dev="vda" bus="virtio"/></disk>` +
	`<disk type="file" device="cdrom"><target dev="sda" bus="sata"/><readonly/></disk>` +
	`<interface type="user"><mac address="52:54:00:%02[4]x:%02[5]x:%02[6]x"/><model type="virtio"/></interface>` +
	`<serial type="pty"/><video/></devices></domain>`

// largeHost has room for any lab: two NUMA cells, each with 256 CPUs and 4 TiB,
// a quarter of that in 1 GiB pages and a quarter in 2 MiB pages.
var largeHost = sync.OnceValue(func() string {
	const cpusPerCell = 256
	var b strings.Builder
	b.WriteString(`<capabilities><host><cpu><arch>x86_64</arch><model>EPYC-Milan</model><vendor>AMD</vendor>` +
		`<pages unit="KiB" size="4"/><pages unit="KiB" size="2048"/><pages unit="KiB" size="1048576"/>` +
		`</cpu><topology><cells num="2">`)
	for cell := range 2 {
		fmt.Fprintf(&b, `<cell id="%d"><memory unit="KiB">4294967296</memory><pages unit="KiB" size="4">536870912</pages>`+
			`<pages unit="KiB" size="2048">524288</pages><pages unit="KiB" size="1048576">1024</pages><cpus num="%d">`, cell, cpusPerCell)
		for core := range cpusPerCell {
			fmt.Fprintf(&b, `<cpu id="%d" socket_id="%d" core_id="%d" siblings="%[1]d"/>`, cell*cpusPerCell+core, cell, core)
		}
		b.WriteString(`</cpus></cell>`)
	}
	b.WriteString(`</cells></topology></host><guest><os_type>hvm</os_type><arch name="x86_64"><wordsize>64</wordsize>` +
		`<machine>pc</machine><machine>q35</machine><domain type="qemu"/><domain type="kvm"/></arch></guest></capabilities>`)
	return b.String()
})
