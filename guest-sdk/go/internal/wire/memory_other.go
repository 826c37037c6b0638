//go:build !wasip1

package wire

// What stands in for WebAssembly lets editors and `go vet` load a deploy for their own machine.
const elsewhere = "a deploy runs only inside plan"

func grow(size uint32) uint32 { panic(elsewhere) }
