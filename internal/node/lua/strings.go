package lua

import (
	"math"
	"slices"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

func (e *Engine) stringLibrary() *vm.LTable {
	return e.library(builtins{
		"byte": byteValues, "char": fromByteValues, "sub": substring, "rep": e.repeat, "format": e.format,
		"find": e.find, "match": e.match, "gmatch": e.matchAll, "gfind": e.matchAll, "gsub": e.substitute,
		"len":     func(l *vm.LState) int { return results(l, vm.LNumber(len(stringArg(l, 1)))) },
		"lower":   e.transform(changeCase('u')),
		"upper":   e.transform(changeCase('l')),
		"reverse": e.transform(slices.Reverse[[]byte]),
	})
}

func (e *Engine) returnBytes(l *vm.LState, text []byte) int {
	e.allocate(len(text))
	return results(l, vm.LString(text))
}

// position counts from 1, or if negative from the end.
func position(place, size int) int {
	if place < 0 {
		return max(size+place+1, 0)
	}
	return place
}

func between(text string, first, last int) string {
	first, last = max(position(first, len(text)), 1), min(position(last, len(text)), len(text))
	if first > last {
		return ""
	}
	return text[first-1 : last]
}

func substring(l *vm.LState) int {
	return results(l, vm.LString(between(stringArg(l, 1), intArg(l, 2), optionalInt(l, 3, -1))))
}

func byteValues(l *vm.LState) int {
	text, first := stringArg(l, 1), optionalInt(l, 2, 1)
	text = between(text, first, optionalInt(l, 3, first))
	if len(text) >= maxResults {
		raise(l, "stack overflow (string slice too long)")
	}
	for i := range len(text) {
		l.Push(vm.LNumber(text[i]))
	}
	return len(text)
}

func fromByteValues(l *vm.LState) int {
	text := make([]byte, l.GetTop())
	for i := range text {
		value := intArg(l, i+1)
		if value < 0 || value > math.MaxUint8 {
			badArgument(l, i+1, "invalid value")
		}
		text[i] = byte(value)
	}
	return results(l, vm.LString(text))
}

func (e *Engine) repeat(l *vm.LState) int {
	text, count := stringArg(l, 1), max(intArg(l, 2), 0)
	if len(text) > 0 && count > e.memoryLimit/len(text) {
		e.halt(errMemory)
	}
	e.allocate(len(text) * count)
	return results(l, vm.LString(strings.Repeat(text, count)))
}

func (e *Engine) transform(inPlace func([]byte)) vm.LGFunction {
	return func(l *vm.LState) int {
		text := e.append(nil, stringArg(l, 1))
		inPlace(text)
		return e.returnBytes(l, text)
	}
}

// changeCase gives the letters of a class the other case. Bytes past ASCII are no letters.
func changeCase(class byte) func([]byte) {
	return func(text []byte) {
		for i, b := range text {
			if inClass(class, b) {
				text[i] ^= 'a' - 'A'
			}
		}
	}
}
