package plan

import (
	"fmt"
	"slices"
	"sync"

	"plan/internal/site"
	"plan/internal/value"
	"plan/internal/wire"
)

// A draft is a call that is being put together.
type draft struct {
	kind          string
	args, options Map
	at            site.Path
	// The method that must end it.
	ending string
}

var (
	// Guards `unused`.
	state  sync.Mutex
	unused []*draft
)

func newDraft(kind, ending string) *draft {
	d := &draft{kind: kind, at: site.Here(), ending: ending}
	state.Lock()
	defer state.Unlock()
	unused = append(unused, d)
	return d
}

// A step that was built and then forgotten would otherwise vanish without a word.
func refuseUnused() {
	for _, d := range unused {
		wire.RuntimeFail(fmt.Sprintf("%s was never used: end it with `.%s()`", d.kind, d.ending), d.at)
	}
}

func (d *draft) set(entries *Map, name string, given any) {
	plain, err := value.Encode(given)
	if err != nil {
		Failf("`%s` of %s %v", name, d.kind, err)
	}
	merge(entries, name, plain)
}

// finish gives its options.
func (d *draft) finish() Map {
	state.Lock()
	defer state.Unlock()
	if index := slices.Index(unused, d); index >= 0 {
		unused = slices.Delete(unused, index, index+1)
	}
	return d.options
}

// When a method is called twice, conditions add up, and so do maps. Anything else is replaced.
func merge(entries *Map, name string, newer any) {
	older := entries.Get(name)
	olderMap, wasMap := older.(Map)
	newerMap, isMap := newer.(Map)
	switch {
	case name == "when" && older != nil && newer == nil:
		newer = older
	case name == "when" && older != nil:
		newer = Tagged{Tag: "all", Value: []any{older, newer}}
	case wasMap && isMap:
		merged := slices.Clone(olderMap)
		for _, entry := range newerMap {
			merged.Set(entry.Key, entry.Value)
		}
		newer = merged
	}
	entries.Set(name, newer)
}
