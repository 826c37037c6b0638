package wire

import "unsafe"

// Go's heap assumes that nothing else grows the memory, so the arena has to ask the runtime.
//
//go:linkname sbrk runtime.sbrk
func sbrk(size uintptr) unsafe.Pointer

//go:nosplit
func grow(size uint32) uint32 {
	chunk := sbrk(uintptr(size))
	if chunk == nil {
		panic("out of memory")
	}
	return uint32(uintptr(chunk))
}

// The WASI adapter calls it before the runtime has started, so it must not need the runtime.
//
//go:wasmexport cabi_realloc
func reallocate(old, oldSize, align, size uint32) uint32 {
	address := allocate(size)
	copy(view(address, size), view(old, oldSize))
	return address
}
