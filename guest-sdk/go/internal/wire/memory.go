package wire

import (
	"encoding/binary"
	"unsafe"
)

// The arena holds the arguments and the result of one call. It lies outside Go's heap, because the
// host allocates in it while no import may be called, and the collector would read the clock.
var arena struct{ start, next, end uint32 }

const page = 64 << 10

// What the WASI adapter took while the runtime started stays its own.
func init() { arena.start = arena.next }

//go:nosplit
func allocate(size uint32) uint32 {
	size = (size + 15) &^ 15
	if arena.end-arena.next < size {
		// Doubling bounds what the abandoned chunks waste.
		chunk := (max(size, 2*(arena.end-arena.start)) + page - 1) &^ (page - 1)
		arena.start = grow(chunk)
		arena.next, arena.end = arena.start, arena.start+chunk
	}
	arena.next += size
	return arena.next - size
}

//go:nosplit
func view(address, size uint32) []byte {
	if size == 0 {
		return nil
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), size)
}

func load(address uint32) uint32 { return binary.LittleEndian.Uint32(view(address, 4)) }

func store(address uint32, words ...uint32) {
	for index, word := range words {
		binary.LittleEndian.PutUint32(view(address+4*uint32(index), 4), word)
	}
}

// A span is a string or a list in the canonical ABI.
type span struct{ address, length uint32 }

func loadSpan(address uint32) span { return span{load(address), load(address + 4)} }

func (s span) text() string { return string(view(s.address, s.length)) }

func lowerBytes(bytes string) span {
	lowered := span{allocate(uint32(len(bytes))), uint32(len(bytes))}
	copy(view(lowered.address, lowered.length), bytes)
	return lowered
}

func lowerList[T any](items []T, size uint32, lower func(address uint32, item T)) span {
	lowered := span{allocate(size * uint32(len(items))), uint32(len(items))}
	for index, item := range items {
		lower(lowered.address+size*uint32(index), item)
	}
	return lowered
}

func liftList[T any](list span, size uint32, lift func(address uint32) T) []T {
	items := make([]T, list.length)
	for index := range items {
		items[index] = lift(list.address + size*uint32(index))
	}
	return items
}
