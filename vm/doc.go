// Package vm manages virtual machines the way a BMC manages a server: power,
// boot, firmware, virtual media and inventory.
//
// A [Fleet] holds a snapshot of every domain on one [Hypervisor]. Reads come
// from those snapshots. Writes take the machine's lock, edit only the elements
// they are about, and refresh the snapshot before they return.
package vm
