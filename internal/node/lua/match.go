package lua

import (
	"strings"

	vm "github.com/yuin/gopher-lua"
)

const (
	noMatch = -1
	// justPosition is the end of a capture that holds no text.
	justPosition = -1
)

// matcher tries a pattern on a text, by backtracking.
type matcher struct {
	*pattern
	meter *meter
	text  string
	// A pattern has no alternatives, so a match sets every span and backtracking need undo none.
	spans []span
}

type span struct{ start, end int }

func (e *Engine) newMatcher(l *vm.LState, mayAnchor bool) *matcher {
	text, source := stringArg(l, 1), stringArg(l, 2)
	e.spend(len(source))
	p, err := parsePattern(source, mayAnchor)
	if err != nil {
		raise(l, err.Error())
	}
	return &matcher{pattern: p, meter: &e.meter, text: text, spans: make([]span, p.captures)}
}

// search returns the first match that starts at from or later. Its end is noMatch if there is none.
func (m *matcher) search(from int) span {
	for ; from <= len(m.text); from++ {
		if end := m.matchFrom(m.items, from); end != noMatch || m.anchored {
			return span{from, end}
		}
	}
	return span{from, noMatch}
}

func (m *matcher) matchFrom(items []item, at int) (end int) {
	m.meter.spend(1)
	for i := 0; i < len(items) && at != noMatch; i++ {
		m.meter.spend(1)
		if items[i].repeat != 0 {
			return m.matchRepeated(&items[i], items[i+1:], at)
		}
		at = m.step(&items[i], at)
	}
	return at
}

func (m *matcher) has(set *byteSet, at int) bool { return at < len(m.text) && set.has(m.text[at]) }

func (m *matcher) matchRepeated(it *item, rest []item, at int) (end int) {
	if it.repeat == '-' {
		for end = m.matchFrom(rest, at); end == noMatch && m.has(&it.set, at); end = m.matchFrom(rest, at) {
			at++
		}
		return end
	}
	shortest, longest := at, at
	for m.has(&it.set, longest) && (it.repeat != '?' || longest == at) {
		longest++
	}
	if m.meter.scan(longest - at); it.repeat == '+' {
		shortest++
	}
	for end = noMatch; end == noMatch && longest >= shortest; longest-- {
		end = m.matchFrom(rest, longest)
	}
	return end
}

func (m *matcher) step(it *item, at int) (next int) {
	matched := true
	switch it.kind {
	case oneOf:
		matched, at = m.has(&it.set, at), at+1
	case openCapture, positionCapture:
		m.spans[it.capture] = span{at, justPosition}
	case closeCapture:
		m.spans[it.capture].end = at
	case sameAsCapture:
		earlier := m.spans[it.capture]
		m.meter.scan(earlier.end - earlier.start)
		matched, at = strings.HasPrefix(m.text[at:], m.text[earlier.start:earlier.end]), at+earlier.end-earlier.start
	case balanced:
		return m.skipBalanced(it, at)
	case frontier:
		matched = !it.set.has(m.byteOrZero(at-1)) && it.set.has(m.byteOrZero(at))
	case endOfText:
		matched = at == len(m.text)
	}
	if !matched {
		return noMatch
	}
	return at
}

func (m *matcher) byteOrZero(at int) byte {
	if at < 0 || at >= len(m.text) {
		return 0
	}
	return m.text[at]
}

func (m *matcher) skipBalanced(it *item, at int) (next int) {
	if at == len(m.text) || m.text[at] != it.open {
		return noMatch
	}
	for depth := 1; depth > 0; {
		m.meter.spend(1)
		switch at++; {
		case at == len(m.text):
			return noMatch
		case m.text[at] == it.close:
			depth--
		case m.text[at] == it.open:
			depth++
		}
	}
	return at + 1
}

// capture returns one capture. The whole match stands in for the first of a pattern that has none.
func (m *matcher) capture(index int, whole span) vm.LValue {
	if len(m.spans) > 0 {
		whole = m.spans[index]
	}
	if whole.end == justPosition {
		return vm.LNumber(whole.start + 1)
	}
	return vm.LString(m.text[whole.start:whole.end])
}

func (m *matcher) pushCaptures(l *vm.LState, whole span) int {
	count := max(len(m.spans), 1)
	for i := range count {
		l.Push(m.capture(i, whole))
	}
	return count
}

func startArg(l *vm.LState, text string) int {
	return min(max(position(optionalInt(l, 3, 1), len(text))-1, 0), len(text))
}

func (e *Engine) find(l *vm.LState) int {
	text, wanted := stringArg(l, 1), stringArg(l, 2)
	from := startArg(l, text)
	if l.ToBool(4) || !strings.ContainsAny(wanted, "^$*+?.([%-") {
		e.scan(len(text) - from)
		offset := strings.Index(text[from:], wanted)
		if offset < 0 {
			return results(l, vm.LNil)
		}
		return results(l, vm.LNumber(from+offset+1), vm.LNumber(from+offset+len(wanted)))
	}
	m := e.newMatcher(l, true)
	found := m.search(from)
	if found.end == noMatch {
		return results(l, vm.LNil)
	}
	count := results(l, vm.LNumber(found.start+1), vm.LNumber(found.end))
	if m.captures > 0 {
		count += m.pushCaptures(l, found)
	}
	return count
}

func (e *Engine) match(l *vm.LState) int {
	m := e.newMatcher(l, true)
	found := m.search(startArg(l, m.text))
	if found.end == noMatch {
		return results(l, vm.LNil)
	}
	return m.pushCaptures(l, found)
}

func (e *Engine) matchAll(l *vm.LState) int {
	m, from := e.newMatcher(l, false), 0
	return results(l, l.NewFunction(func(l *vm.LState) int {
		found := m.search(from)
		if found.end == noMatch {
			return 0
		}
		from = max(found.end, found.start+1)
		return m.pushCaptures(l, found)
	}))
}

func (e *Engine) substitute(l *vm.LState) int {
	m, with := e.newMatcher(l, true), l.Get(3)
	if kind := with.Type(); !vm.LVCanConvToString(with) && kind != vm.LTTable && kind != vm.LTFunction {
		badArgument(l, 3, "string/function/table expected")
	}
	var out []byte
	copied, count := 0, 0
	for from, limit := 0, optionalInt(l, 4, len(m.text)+1); count < limit && (count == 0 || !m.anchored); count++ {
		found := m.search(from)
		if found.end == noMatch {
			break
		}
		out = m.appendReplacement(l, e.append(out, m.text[copied:found.start]), with, found)
		copied, from = found.end, max(found.end, found.start+1)
	}
	return e.returnBytes(l, e.append(out, m.text[copied:])) + results(l, vm.LNumber(count))
}

func (m *matcher) appendReplacement(l *vm.LState, out []byte, with vm.LValue, found span) []byte {
	if template, isText := asString(with); isText {
		return m.appendTemplate(l, out, template, found)
	}
	if with.Type() == vm.LTTable {
		with = l.GetTable(with, m.capture(0, found))
	} else {
		l.Push(with)
		l.Call(m.pushCaptures(l, found), 1)
		with = l.Get(-1)
		l.Pop(1)
	}
	text, isText := asString(with)
	switch {
	case vm.LVIsFalse(with):
		text = m.text[found.start:found.end]
	case !isText:
		raise(l, "invalid replacement value (a "+with.Type().String()+")")
	}
	return m.meter.append(out, text)
}

func (m *matcher) appendTemplate(l *vm.LState, out []byte, template string, found span) []byte {
	for {
		literal, after, escapes := strings.Cut(template, "%")
		if out = m.meter.append(out, literal); !escapes {
			return out
		}
		if after == "" {
			return append(out, 0)
		}
		text := after[:1]
		switch index := int(after[0]) - '1'; {
		case !inClass('d', after[0]):
		case index < 0:
			text = m.text[found.start:found.end]
		case index >= max(m.captures, 1):
			raise(l, "invalid capture index")
		default:
			text, _ = asString(m.capture(index, found))
		}
		out, template = m.meter.append(out, text), after[1:]
	}
}
