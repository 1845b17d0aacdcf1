package lua

import (
	"bytes"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/directive"
)

// Flags are what a script declares about itself.
type Flags uint8

// The flags.
const (
	NoWrites Flags = 1 << iota
	AllowOOM
	AllowStale
	NoCluster
	AllowCrossSlot
	// Undeclared marks a script without a "#!" line, which is judged by the commands that it runs.
	Undeclared
)

var flagNames = []string{"no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"}

// Names returns the declared flags as a script spells them.
func (f Flags) Names() (names []string) {
	for i, name := range flagNames {
		if f&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (f *Flags) add(name string) (known bool) {
	place := slices.Index(flagNames, name)
	if place >= 0 {
		*f |= 1 << place
	}
	return place >= 0
}

// splitHeader returns the words of the first line, or nil if there is no
// more than that line. The body keeps the line's end, so that lines keep their numbers.
func splitHeader(source string) (words []string, body string, err error) {
	end := strings.IndexByte(source, '\n')
	if end < 0 {
		return nil, "", nil
	}
	words, err = directive.Split(source[:end])
	return words, source[end:], err
}

// FlagsOf returns what a script for EVAL declares, without compiling it.
func FlagsOf(source []byte) Flags {
	if bytes.HasPrefix(source, []byte("#!")) {
		if flags, _, err := readScriptHeader(string(source[:bytes.IndexByte(source, '\n')+1])); err == nil {
			return flags
		}
	}
	return Undeclared
}

func readScriptHeader(source string) (flags Flags, body string, _ error) {
	if !strings.HasPrefix(source, "#!") {
		return Undeclared | AllowCrossSlot, source, nil
	}
	words, body, err := splitHeader(source)
	switch {
	case err != nil:
		return 0, "", Error("ERR Invalid engine in script shebang")
	case words == nil:
		return 0, "", Error("ERR Invalid script shebang")
	case words[0] != "#!lua":
		return 0, "", Error("ERR Unexpected engine in script shebang: " + words[0])
	}
	for _, word := range words[1:] {
		names, isFlags := strings.CutPrefix(word, "flags=")
		if !isFlags {
			return 0, "", Error("ERR Unknown lua shebang option: " + word)
		}
		for name := range strings.SplitSeq(names, ",") {
			if names != "" && !flags.add(name) {
				return 0, "", Error("ERR Unexpected flag in script shebang: " + name)
			}
		}
	}
	return flags, body, nil
}

// LibraryName reads the first line of a library.
func LibraryName(source string) (string, error) {
	if !strings.HasPrefix(source, "#!") {
		return "", Error("ERR Missing library metadata")
	}
	words, _, err := splitHeader(source)
	if err != nil || words == nil {
		return "", Error("ERR Invalid library metadata")
	}
	name, named := "", false
	for _, word := range words[1:] {
		option, value, hasValue := strings.Cut(word, "=")
		switch {
		case !hasValue || !strings.EqualFold(option, "name"):
			return "", Error("ERR Invalid metadata value given: " + word)
		case named:
			return "", Error("ERR Invalid metadata value, name argument was given multiple times")
		}
		name, named = value, true
	}
	switch engine := words[0][len("#!"):]; {
	case !named:
		return "", Error("ERR Library name was not given")
	case !isName(name):
		return "", errBadName
	case !strings.EqualFold(engine, "lua"):
		return "", Error("ERR Engine '" + engine + "' not found")
	}
	return name, nil
}

const errBadName Error = "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least one character long"

func isName(name string) bool {
	return name != "" && !slices.ContainsFunc([]byte(name), func(b byte) bool { return b != '_' && !inClass('w', b) })
}
