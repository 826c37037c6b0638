package wire

import (
	"encoding/binary"
	"math"
	"strings"

	"plan/internal/value"
)

// The cases of the WIT's `node`.
const (
	nullNode = iota
	booleanNode
	integerNode
	floatNode
	textNode
	bytesNode
	listNode
	mapNode
	taggedNode
)

const (
	nodeSize  = 24
	payload   = 8
	entrySize = 12
)

// The host traps on a string that is not UTF-8.
func lowerText(text string) span { return lowerBytes(strings.ToValidUTF8(text, "\uFFFD")) }

func liftTexts(list span) []string {
	return liftList(list, 8, func(address uint32) string { return loadSpan(address).text() })
}

// A node has its kind, and three words of payload.
type node [4]uint32

func lowerTree(root any) span {
	var nodes []node
	flatten(root, &nodes)
	return lowerList(nodes, nodeSize, func(address uint32, node node) {
		store(address, node[0], 0, node[1], node[2], node[3])
	})
}

func flatten(plain any, nodes *[]node) uint32 {
	wide := func(kind uint32, bits uint64) node { return node{kind, uint32(bits), uint32(bits >> 32)} }
	spanned := func(kind uint32, s span) node { return node{kind, s.address, s.length} }
	flat := node{nullNode}
	switch plain := plain.(type) {
	case bool:
		flat = node{booleanNode}
		if plain {
			flat[1] = 1
		}
	case int64:
		flat = wide(integerNode, uint64(plain))
	case float64:
		flat = wide(floatNode, math.Float64bits(plain))
	case string:
		flat = spanned(textNode, lowerText(plain))
	case []byte:
		flat = spanned(bytesNode, lowerBytes(string(plain)))
	case []any:
		flat = spanned(listNode, lowerList(plain, 4, func(address uint32, item any) {
			store(address, flatten(item, nodes))
		}))
	case value.Map:
		flat = spanned(mapNode, lowerList(plain, entrySize, func(address uint32, entry value.Entry) {
			key := lowerText(entry.Key)
			store(address, key.address, key.length, flatten(entry.Value, nodes))
		}))
	case value.Tagged:
		flat = spanned(taggedNode, lowerText(plain.Tag))
		flat[3] = flatten(plain.Value, nodes)
	}
	*nodes = append(*nodes, flat)
	return uint32(len(*nodes) - 1)
}

// An empty tree is no value at all.
func liftTree(tree span) (root any, found bool) {
	if tree.length == 0 {
		return nil, false
	}
	return liftNode(tree, tree.length-1), true
}

func liftNode(tree span, index uint32) any {
	address := tree.address + index*nodeSize
	bits := binary.LittleEndian.Uint64(view(address+payload, 8))
	inner := loadSpan(address + payload)
	switch view(address, 1)[0] {
	case booleanNode:
		return byte(bits) != 0
	case integerNode:
		return int64(bits)
	case floatNode:
		return math.Float64frombits(bits)
	case textNode:
		return inner.text()
	case bytesNode:
		return []byte(inner.text())
	case listNode:
		return liftList(inner, 4, func(item uint32) any { return liftNode(tree, load(item)) })
	case mapNode:
		return value.Map(liftList(inner, entrySize, func(entry uint32) value.Entry {
			return value.Entry{Key: loadSpan(entry).text(), Value: liftNode(tree, load(entry+8))}
		}))
	case taggedNode:
		return value.Tagged{Tag: inner.text(), Value: liftNode(tree, load(address+payload+8))}
	}
	return nil
}
