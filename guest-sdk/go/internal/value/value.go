// Package value converts between Go's types and the contract's values.
//
// A plain value is nil, a bool, an int64, a float64, a string, a []byte, an []any, a Map or a Tagged.
package value

import (
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
)

// A Map keeps its entries in their written order, which Go's own maps do not.
type Map []Entry

// An Entry is one key of a Map, with its value.
type Entry struct {
	Key   string
	Value any
}

// Get gives the value of a key, or nil.
func (m Map) Get(key string) any {
	if index := m.index(key); index >= 0 {
		return m[index].Value
	}
	return nil
}

// Set replaces the value of a key, or adds it at the end.
func (m *Map) Set(key string, value any) {
	if index := m.index(key); index >= 0 {
		(*m)[index].Value = value
	} else {
		*m = append(*m, Entry{key, value})
	}
}

func (m Map) index(key string) int {
	return slices.IndexFunc(m, func(entry Entry) bool { return entry.Key == key })
}

// A Tagged value has a meaning that its tag names.
type Tagged struct {
	Tag   string
	Value any
}

var durationType = reflect.TypeFor[time.Duration]()

// key gives a field's `plan` tag, or else its name in snake case. It is empty for a field to skip.
func key(field reflect.StructField) string {
	tag := field.Tag.Get("plan")
	if !field.IsExported() || tag == "-" {
		return ""
	}
	if tag != "" {
		return tag
	}
	var snake strings.Builder
	name := []rune(field.Name)
	for index, letter := range name {
		if index > 0 && unicode.IsUpper(letter) {
			endsInitials := index+1 < len(name) && unicode.IsLower(name[index+1])
			if !unicode.IsUpper(name[index-1]) || endsInitials {
				snake.WriteByte('_')
			}
		}
		snake.WriteRune(unicode.ToLower(letter))
	}
	return snake.String()
}
