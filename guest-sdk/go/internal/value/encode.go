package value

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"
)

// More than any limit that `plan` can be given, so only a cycle ends here.
const deepest = 2000

// A Wrapper is one of the SDK's types that stands for a plain value.
type Wrapper interface{ PlanValue() any }

// Encode gives a plain value that shares no memory with its source.
func Encode(source any) (any, error) { return encode(reflect.ValueOf(source), 0) }

func encode(source reflect.Value, depth int) (any, error) {
	if depth > deepest {
		return nil, errors.New("contains itself")
	}
	switch source.Kind() {
	case reflect.Invalid:
		return nil, nil
	case reflect.Pointer, reflect.Interface:
		return encode(source.Elem(), depth+1)
	}
	switch special := source.Interface().(type) {
	case time.Duration:
		return special.Seconds(), nil
	case time.Time:
		return special.Format(time.RFC3339Nano), nil
	case Wrapper:
		return special.PlanValue(), nil
	case Map:
		return encodeEntries(slices.Clone(special), depth)
	case Tagged:
		inner, err := encode(reflect.ValueOf(special.Value), depth+1)
		return Tagged{special.Tag, inner}, err
	}
	switch kind := source.Kind(); {
	case kind == reflect.Bool:
		return source.Bool(), nil
	case source.CanInt():
		return source.Int(), nil
	case source.CanUint() && source.Uint() > math.MaxInt64:
		return nil, fmt.Errorf("has %d, which is too large for an integer", source.Uint())
	case source.CanUint():
		return int64(source.Uint()), nil
	case source.CanFloat():
		return source.Float(), nil
	case kind == reflect.String && utf8.ValidString(source.String()):
		return source.String(), nil
	case kind == reflect.String:
		return []byte(source.String()), nil
	case kind == reflect.Slice && source.Type().Elem().Kind() == reflect.Uint8:
		return encode(reflect.ValueOf(string(source.Bytes())), depth)
	case kind == reflect.Slice || kind == reflect.Array:
		return encodeItems(source, depth)
	case kind == reflect.Map && source.Type().Key().Kind() == reflect.String:
		entries := Map{}
		for each := source.MapRange(); each.Next(); {
			entries = append(entries, Entry{each.Key().String(), each.Value().Interface()})
		}
		slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Key, b.Key) })
		return encodeEntries(entries, depth)
	case kind == reflect.Struct:
		entries := Map{}
		for index := range source.NumField() {
			if name := key(source.Type().Field(index)); name != "" {
				entries = append(entries, Entry{name, source.Field(index).Interface()})
			}
		}
		return encodeEntries(entries, depth)
	}
	return nil, fmt.Errorf("has a %s, which is not data", source.Type())
}

func encodeItems(source reflect.Value, depth int) (_ []any, err error) {
	items := make([]any, source.Len())
	for index := range items {
		if items[index], err = encode(source.Index(index), depth+1); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func encodeEntries(entries Map, depth int) (_ Map, err error) {
	for index, entry := range entries {
		if entries[index].Value, err = encode(reflect.ValueOf(entry.Value), depth+1); err != nil {
			return nil, err
		}
	}
	return entries, nil
}
