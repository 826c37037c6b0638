// Package wire is wit/plan.wit in the component model's canonical ABI.
package wire

import (
	"errors"
	"sync"

	"plan/internal/site"
	"plan/internal/value"
)

// The WIT's `level`.
const (
	Debug = iota
	Info
	Warning
)

var busy sync.Mutex

// begin claims the arena, and gives the place for a result.
func begin() uint32 {
	busy.Lock()
	arena.next = arena.start
	return allocate(16)
}

func lowerPath(at site.Path) span {
	return lowerList(at, 16, func(address uint32, frame site.Frame) {
		file := lowerText(frame.File)
		store(address, file.address, file.length, uint32(frame.Line), 0)
	})
}

func lowerOption(text *string) (uint32, span) {
	if text == nil {
		return 0, span{}
	}
	return 1, lowerText(*text)
}

func liftResult(address uint32) (span, error) {
	if view(address, 1)[0] != 0 {
		return span{}, errors.New(loadSpan(address + 4).text())
	}
	return loadSpan(address + 4), nil
}

func Name() string {
	result := begin()
	defer busy.Unlock()
	importName(result)
	return loadSpan(result).text()
}

func Hosts(group *string) []string {
	result := begin()
	defer busy.Unlock()
	some, name := lowerOption(group)
	importHosts(some, name.address, name.length, result)
	return liftTexts(loadSpan(result))
}

func Groups(host *string, at site.Path) []string {
	result := begin()
	defer busy.Unlock()
	some, name := lowerOption(host)
	path := lowerPath(at)
	importGroups(some, name.address, name.length, path.address, path.length, result)
	return liftTexts(loadSpan(result))
}

func Data(host, key *string, at site.Path) (any, bool) {
	result := begin()
	defer busy.Unlock()
	someHost, h := lowerOption(host)
	someKey, k := lowerOption(key)
	path := lowerPath(at)
	importData(someHost, h.address, h.length, someKey, k.address, k.length, path.address, path.length, result)
	return liftTree(loadSpan(result))
}

func Jitter() uint64 { return importJitter() }

func Fact(name string, args, options value.Map, at site.Path) any {
	fact, _ := ask(importGet, name, args, options, at)
	return fact
}

func ModuleFact(name string, args, options value.Map, at site.Path) any {
	fact, _ := ask(importModuleFact, name, args, options, at)
	return fact
}

func CallModule(name string, args, options value.Map, at site.Path) (any, uint32) {
	return ask(importCall, name, args, options, at)
}

func Request() (any, bool) {
	result := begin()
	defer busy.Unlock()
	importRequest(result)
	return liftTree(loadSpan(result))
}

func Respond(response value.Map) {
	begin()
	defer busy.Unlock()
	tree := lowerTree(response)
	importRespond(tree.address, tree.length)
}

type question func(name, nameLen, args, argsLen, options, optionsLen, at, atLen, result uint32)

// ask gives the tree that starts the result, and the step after it where the result has one.
func ask(call question, name string, args, options value.Map, at site.Path) (any, uint32) {
	result := begin()
	defer busy.Unlock()
	n, a, o, path := lowerText(name), lowerTree(args), lowerTree(options), lowerPath(at)
	call(n.address, n.length, a.address, a.length, o.address, o.length, path.address, path.length, result)
	answer, _ := liftTree(loadSpan(result))
	return answer, load(result + 8)
}

func Emit(kind string, args, options value.Map, at site.Path) uint32 {
	begin()
	defer busy.Unlock()
	k, a, o, path := lowerText(kind), lowerTree(args), lowerTree(options), lowerPath(at)
	return importEmit(k.address, k.length, a.address, a.length, o.address, o.length, path.address, path.length)
}

func EnterScope(options value.Map, at site.Path) {
	begin()
	defer busy.Unlock()
	o, path := lowerTree(options), lowerPath(at)
	importEnterScope(o.address, o.length, path.address, path.length)
}

func LeaveScope() { importLeaveScope() }

func Section(name string, at site.Path) {
	begin()
	defer busy.Unlock()
	text, path := lowerText(name), lowerPath(at)
	importSection(text.address, text.length, path.address, path.length)
}

func WillChange(step uint32, at site.Path) bool {
	begin()
	defer busy.Unlock()
	path := lowerPath(at)
	return importWillChange(step, path.address, path.length) != 0
}

func Read(path string) ([]byte, error) {
	result := begin()
	defer busy.Unlock()
	text := lowerText(path)
	importRead(text.address, text.length, result)
	content, err := liftResult(result)
	return append([]byte(nil), view(content.address, content.length)...), err
}

func Entries(path string) ([]string, error) {
	result := begin()
	defer busy.Unlock()
	text := lowerText(path)
	importEntries(text.address, text.length, result)
	names, err := liftResult(result)
	return liftTexts(names), err
}

func Now() uint64 { return importNow() }

func Log(level uint32, message string, at site.Path) {
	begin()
	defer busy.Unlock()
	text, path := lowerText(message), lowerPath(at)
	importLog(level, text.address, text.length, path.address, path.length)
}

// Fail does not return.
func Fail(message string, at site.Path) {
	begin()
	text, path := lowerText(message), lowerPath(at)
	importFail(text.address, text.length, path.address, path.length)
}
