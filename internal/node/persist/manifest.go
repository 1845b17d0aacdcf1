package persist

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/directive"
)

// partKind is a file's role, as the manifest spells it.
type partKind string

const (
	basePart      partKind = "b"
	incrementPart partKind = "i"
	// historyPart is no longer loaded, and waits to be deleted.
	historyPart partKind = "h"
)

// maxPartNumber leaves room to count on without overflow.
const maxPartNumber = 1 << 62

// part is one file of the AOF.
type part struct {
	name   string
	number int64
	kind   partKind
}

// manifest lists the parts, with the increments in the order of loading.
type manifest []part

func parseManifest(text string) (manifest, error) {
	var parts manifest
	var hasBase bool
	var lastIncrement int64
	names := map[string]bool{}
	lineNumber := 0
	for line := range strings.Lines(text) {
		lineNumber++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		p, err := parsePart(line)
		switch {
		case err != nil:
		case names[p.name]:
			err = fmt.Errorf("%q is listed twice", p.name)
		case p.kind == basePart && hasBase:
			err = errors.New("a second base file")
		case p.kind == basePart:
			hasBase = true
		case p.kind == incrementPart && p.number <= lastIncrement:
			err = errors.New("the increments are out of order")
		case p.kind == incrementPart:
			lastIncrement = p.number
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", lineNumber, err)
		}
		names[p.name] = true
		parts = append(parts, p)
	}
	if len(parts.live()) == 0 {
		return nil, errors.New("it lists no file to load")
	}
	return parts, nil
}

func parsePart(line string) (p part, err error) {
	words, err := directive.Split(line)
	if err != nil {
		return part{}, err
	}
	if len(words)%2 != 0 {
		return part{}, errors.New("a key has no value")
	}
	for pair := range slices.Chunk(words, 2) {
		switch strings.ToLower(pair[0]) {
		case "file":
			p.name = pair[1]
		case "seq":
			p.number, _ = strconv.ParseInt(pair[1], 10, 64) // What fails is out of range below.
		case "type":
			p.kind = partKind(strings.ToLower(pair[1]))
		}
	}
	switch {
	case p.name == "" || p.name == "." || p.name == ".." || strings.ContainsAny(p.name, "/\\\x00"):
		return part{}, errors.New("file must be a name with no directory")
	case p.number < 1 || p.number > maxPartNumber:
		return part{}, errors.New("seq must be a positive number")
	case p.kind != basePart && p.kind != incrementPart && p.kind != historyPart:
		return part{}, errors.New("type must be b, i or h")
	}
	return p, nil
}

func (m manifest) String() string {
	var text []byte
	for _, p := range m {
		text = fmt.Appendf(text, "file %s seq %d type %s\n", directive.Quote(p.name), p.number, p.kind)
	}
	return string(text)
}

func (m manifest) only(kind partKind) manifest {
	return slices.DeleteFunc(slices.Clone(m), func(p part) bool { return p.kind != kind })
}

// live returns the parts to load, in order.
func (m manifest) live() manifest { return append(m.only(basePart), m.only(incrementPart)...) }

func (m manifest) lists(name string) bool {
	return slices.ContainsFunc(m, func(p part) bool { return p.name == name })
}
