// Package part is a second package of a deploy.
package part

// Index panics.
func Index(index int) int {
	return []int{}[index] // mistake: package
}
