package provision

import "github.com/vino-bmc/vino-bmc/internal/domxml"

// renamedMachines returns the lab's machines that someone has renamed, by the
// names that they had. A clone has the mark too, but another UUID.
func (p *Plan) renamedMachines() map[string]*domain {
	renamed := map[string]*domain{}
	for _, d := range p.host.domains {
		if d.markErr == nil {
			continue
		}
		def, _ := domxml.Parse(d.saved) // The survey has parsed it once.
		if mark, _ := readMark[machineMark](def.Root); mark != nil && mark.Lab == p.lab && mark.UUID == d.UUID {
			renamed[mark.Name] = d
		}
	}
	return renamed
}
