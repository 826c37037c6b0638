//go:build !wasip1

package wire

// These let editors and `go vet` load a deploy for the machine that they run on.

const elsewhere = "a deploy runs only inside plan"

func grow(size uint32) uint32 { panic(elsewhere) }

func importName(result uint32) { panic(elsewhere) }

func importHosts(some, group, groupLen, result uint32) { panic(elsewhere) }

func importGroups(some, host, hostLen, at, atLen, result uint32) { panic(elsewhere) }

func importData(someHost, host, hostLen, someKey, key, keyLen, at, atLen, result uint32) {
	panic(elsewhere)
}

func importJitter() uint64 { panic(elsewhere) }

func importGet(name, nameLen, args, argsLen, options, optionsLen, at, atLen, result uint32) {
	panic(elsewhere)
}

func importEmit(kind, kindLen, args, argsLen, options, optionsLen, at, atLen uint32) uint32 {
	panic(elsewhere)
}

func importEnterScope(options, optionsLen, at, atLen uint32) { panic(elsewhere) }

func importLeaveScope() { panic(elsewhere) }

func importSection(name, nameLen, at, atLen uint32) { panic(elsewhere) }

func importWillChange(step, at, atLen uint32) uint32 { panic(elsewhere) }

func importCall(name, nameLen, args, argsLen, options, optionsLen, at, atLen, result uint32) {
	panic(elsewhere)
}

func importModuleFact(name, nameLen, args, argsLen, options, optionsLen, at, atLen, result uint32) {
	panic(elsewhere)
}

func importRequest(result uint32) { panic(elsewhere) }

func importRespond(response, responseLen uint32) { panic(elsewhere) }

func importRead(path, pathLen, result uint32) { panic(elsewhere) }

func importEntries(path, pathLen, result uint32) { panic(elsewhere) }

func importNow() uint64 { panic(elsewhere) }

func importLog(level, message, messageLen, at, atLen uint32) { panic(elsewhere) }

func importFail(message, messageLen, at, atLen uint32) { panic(elsewhere) }
