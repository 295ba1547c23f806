package provision

import (
	"path"

	"github.com/vino-bmc/vino-bmc/internal/domxml"
	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// libvirtLogDir is where the system daemon keeps its guests' logs.
const libvirtLogDir = "/var/log/libvirt/qemu"

// placeLog moves a machine's serial log out of the pool where SELinux forbids
// virtlogd to create it, as the guest could not start. The mark keeps the path
// in the pool: only that file is ours to delete.
func (h *Host) placeLog(def *domxml.Domain, inPool string) {
	if !h.caps.seLinux || h.info.Session || inPool == "" {
		return
	}
	for _, log := range def.Root.FindElements("devices/*/log") {
		if xmldoc.Attr(log, "file") == inPool {
			log.CreateAttr("file", path.Join(libvirtLogDir, path.Base(inPool)))
		}
	}
}

// useSerial makes a BIOS, and iPXE with it, print on the serial port as UEFI
// does. A UEFI machine gets it too, since the BMC may switch its firmware.
func useSerial(def *domxml.Domain) {
	if def.Kind().X86() && len(def.Devices("serial")) > 0 {
		defaultAttr(xmldoc.Ensure(def.Root, "os", "bios"), "useserial", "yes")
	}
}
