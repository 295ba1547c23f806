package provision

import (
	"path"

	"github.com/beevik/etree"

	"github.com/vino-bmc/vino-bmc/internal/xmldoc"
)

// libvirtLogDir is where the system daemon keeps its guests' logs.
const libvirtLogDir = "/var/log/libvirt/qemu"

// placeLog moves a machine's serial log out of the pool where SELinux forbids
// virtlogd to create it, as the guest could not start. The mark keeps the path
// in the pool: only that file is ours to delete.
func (h *Host) placeLog(root *etree.Element, inPool string) {
	if !h.caps.seLinux || h.info.Session || inPool == "" {
		return
	}
	for _, log := range root.FindElements("devices/*/log") {
		if xmldoc.Attr(log, "file") == inPool {
			log.CreateAttr("file", path.Join(libvirtLogDir, path.Base(inPool)))
		}
	}
}

// useSerial makes a BIOS, and iPXE with it, print on the serial port as UEFI
// does. A UEFI machine gets it too, since the BMC may switch its firmware.
func useSerial(root *etree.Element, arch string) {
	if isX86(arch) && len(devices(root, "serial")) > 0 {
		defaultAttr(xmldoc.Ensure(root, "os", "bios"), "useserial", "yes")
	}
}
