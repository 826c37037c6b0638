// Package project reads the project's files. Package os reaches the same files, with the project
// folder as `/`, but cannot say why one is refused.
package project

import "plan/internal/wire"

// Read gives a file's content. The path is relative to the project folder.
func Read(path string) ([]byte, error) { return wire.ProjectRead(path) }

// Entries gives the names in a folder, sorted.
func Entries(path string) ([]string, error) { return wire.ProjectEntries(path) }
