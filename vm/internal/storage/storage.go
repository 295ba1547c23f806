// Package storage describes libvirt's pools and volumes, for vm and its image store.
package storage

// Pool is a storage pool.
type Pool struct {
	Name, Path string
	Active     bool
	// FreeBytes leaves out what the file system keeps for root, which guests cannot use.
	FreeBytes, TotalBytes int64
	// Block tells that its volumes are devices, which cannot grow as they are written.
	Block bool
}

// Volume is a file or block device in a pool.
type Volume struct {
	Pool, Name, Path string
	// Format is "raw", "qcow2" or whatever else libvirt found.
	Format string
	// Bytes is the capacity, and FileBytes the length of the file as of the last scan or later.
	Bytes, FileBytes int64
	// Block tells a block device from a file.
	Block bool
}

// NewVolume describes a volume to create.
type NewVolume struct {
	Name string
	// Format is "raw" or "qcow2".
	Format string
	Bytes  int64
	// Preallocate reserves the space now. Otherwise the volume is sparse.
	Preallocate bool
}
