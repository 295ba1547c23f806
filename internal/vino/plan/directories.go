package plan

import "iter"

// DiskDirectories yields each directory of the host that the Vino wants disks
// in, after the field that says so.
func (l *Lab) DiskDirectories() iter.Seq2[string, string] {
	return func(yield func(field, directory string) bool) {
		for _, r := range l.roles {
			for _, d := range r.disks {
				if d.Directory != "" && !yield(r.field+".diskDrives", d.Directory) {
					return
				}
			}
		}
	}
}
