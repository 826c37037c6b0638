package wire

import "unsafe"

//go:wasmimport plan:guest/inventory@1.0.0 name
func importName(result uint32)

//go:wasmimport plan:guest/inventory@1.0.0 hosts
func importHosts(some, group, groupLen, result uint32)

//go:wasmimport plan:guest/inventory@1.0.0 groups
func importGroups(some, host, hostLen, at, atLen, result uint32)

//go:wasmimport plan:guest/inventory@1.0.0 data
func importData(someHost, host, hostLen, someKey, key, keyLen, at, atLen, result uint32)

//go:wasmimport plan:guest/inventory@1.0.0 jitter
func importJitter() uint64

//go:wasmimport plan:guest/facts@1.0.0 get
func importGet(name, nameLen, args, argsLen, options, optionsLen, at, atLen, result uint32)

//go:wasmimport plan:guest/operations@1.0.0 emit
func importEmit(kind, kindLen, args, argsLen, options, optionsLen, at, atLen uint32) uint32

//go:wasmimport plan:guest/operations@1.0.0 enter-scope
func importEnterScope(options, optionsLen, at, atLen uint32)

//go:wasmimport plan:guest/operations@1.0.0 leave-scope
func importLeaveScope()

//go:wasmimport plan:guest/operations@1.0.0 section
func importSection(name, nameLen, at, atLen uint32)

//go:wasmimport plan:guest/operations@1.0.0 will-change
func importWillChange(step, at, atLen uint32) uint32

//go:wasmimport plan:guest/modules@1.0.0 call
func importCall(name, nameLen, args, argsLen, options, optionsLen, at, atLen, result uint32)

//go:wasmimport plan:guest/modules@1.0.0 fact
func importModuleFact(name, nameLen, args, argsLen, options, optionsLen, at, atLen, result uint32)

//go:wasmimport plan:guest/invocation@1.0.0 request
func importRequest(result uint32)

//go:wasmimport plan:guest/invocation@1.0.0 respond
func importRespond(response, responseLen uint32)

//go:wasmimport plan:guest/project@1.0.0 read
func importRead(path, pathLen, result uint32)

//go:wasmimport plan:guest/project@1.0.0 entries
func importEntries(path, pathLen, result uint32)

//go:wasmimport plan:guest/runtime@1.0.0 now
func importNow() uint64

//go:wasmimport plan:guest/runtime@1.0.0 log
func importLog(level, message, messageLen, at, atLen uint32)

//go:wasmimport plan:guest/runtime@1.0.0 fail
func importFail(message, messageLen, at, atLen uint32)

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
