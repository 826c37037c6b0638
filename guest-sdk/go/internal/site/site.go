// Package site finds the lines of the deploy that led to a call.
package site

import (
	"encoding/hex"
	"path"
	"runtime"
	"slices"
	"strings"
)

// `plan` sets these when it links: the main module's path, and in hex its folder in the project.
var module, folder string

// A Frame is a line of a file, relative to the project folder.
type Frame struct {
	File string
	Line int
}

// A Path is the calls that led somewhere, outermost first.
type Path []Frame

// Here gives the frames of the deploy's own module, and so none of the SDK's or of a library's.
func Here() Path {
	var addresses [64]uintptr
	frames := runtime.CallersFrames(addresses[:runtime.Callers(2, addresses[:])])
	base, _ := hex.DecodeString(folder)
	var here Path
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if file, isOwn := strings.CutPrefix(frame.File, module+"/"); isOwn {
			here = append(here, Frame{path.Join(string(base), file), frame.Line})
		}
	}
	slices.Reverse(here)
	return here
}
