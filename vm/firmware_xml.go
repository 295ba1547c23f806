package vm

import "github.com/vino-bmc/vino-bmc/vm/internal/domxml"

// FirmwareOf tells what [Machine.Firmware] would be for a definition that libvirt has yet to get.
func (f *Fleet) FirmwareOf(xml string) (Firmware, error) {
	def, err := domxml.Parse(xml)
	if err != nil {
		return Firmware{}, refuse(ErrInvalid, "%v", err)
	}
	return f.opts.firmwareOf(def.Firmware()), nil
}
