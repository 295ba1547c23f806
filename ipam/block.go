package ipam

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

// Block is a run of addresses that its owner's DHCP server hands out.
type Block struct {
	Key
	Range Range
}

// RestoreBlock records a block as it is, in place of any other with its key.
func (a *Allocator) RestoreBlock(b Block) {
	a.ReleaseBlock(b.Key)
	a.blocks[b.Key] = b.Range
}

// LookupBlock returns an owner's block.
func (a *Allocator) LookupBlock(key Key) (Range, bool) {
	r, ok := a.blocks[key]
	return r, ok
}

// LeaseBlock returns the owner's block. If it has none, from is cut into whole
// blocks of size addresses, counting from its start, and the owner gets the
// first that is free.
func (a *Allocator) LeaseBlock(key Key, from Range, size int) (Range, error) {
	if r, ok := a.blocks[key]; ok {
		return r, nil
	}
	for start := from.Start; size > 0 && from.Contains(start); {
		block, leased := a.measure(start, size)
		if !from.Contains(block.Stop) {
			break
		}
		if _, taken := a.blockOver(block); !taken && !leased {
			a.blocks[key] = block
			return block, nil
		}
		start = block.Stop.Next()
	}
	return Range{}, fmt.Errorf("%w in %s for a block of %d addresses", ErrFull, from, size)
}

// measure returns the size addresses from start, and whether any is leased.
func (a *Allocator) measure(start netip.Addr, size int) (r Range, leased bool) {
	r.Start = start
	for addr := start; size > 0; addr, size = addr.Next(), size-1 {
		r.Stop, leased = addr, leased || a.addrs[addr] > 0
	}
	return r, leased
}

func (a *Allocator) blockOver(r Range) (Range, bool) {
	for _, block := range a.blocks {
		if block.Overlaps(r) {
			return block, true
		}
	}
	return Range{}, false
}

// ReleaseBlock frees an owner's block, if it has one.
func (a *Allocator) ReleaseBlock(key Key) {
	if _, ok := a.blocks[key]; ok {
		delete(a.blocks, key)
		clear(a.searched)
	}
}

// Blocks returns all blocks, in order of address.
func (a *Allocator) Blocks() []Block {
	blocks := make([]Block, 0, len(a.blocks))
	for key, r := range a.blocks {
		blocks = append(blocks, Block{key, r})
	}
	slices.SortFunc(blocks, func(x, y Block) int {
		return cmp.Or(x.Range.Start.Compare(y.Range.Start), cmp.Compare(x.Owner, y.Owner))
	})
	return blocks
}
