package differential

import (
	"slices"
	"strconv"
	"strings"
)

// exchange is one command and its two replies, of which neither is an error.
type exchange struct {
	// args start with the command's name.
	args      []string
	got, want value
	// subject and reference may be used only by a comparison that follows up.
	subject, reference *connection
}

// comparison says when two replies agree. Errors are always compared exactly.
type comparison struct {
	agree func(x exchange) bool
	// followsUp lets agree send commands. It keeps the command out of transactions.
	followsUp bool
}

func (c comparison) accepts(x exchange) bool {
	if c.agree == nil || x.got.isError() || x.want.isError() {
		return x.got.equal(x.want)
	}
	return x.got.kind == x.want.kind && c.agree(x)
}

// unordered accepts any order of groups of width strings: 1 for members, 2 for fields with values.
func unordered(width int) comparison {
	return comparison{agree: func(x exchange) bool {
		return sameShape(x.got, x.want) && slices.Equal(sortedGroups(x.got.leaves(), width), sortedGroups(x.want.leaves(), width))
	}}
}

// within accepts a time that is off by no more than tolerance. The negative codes must be exact.
func within(tolerance int64) comparison {
	return comparison{agree: func(x exchange) bool { return closeTimes(x.got.text, x.want.text, tolerance) }}
}

func closeTimes(got, want string, tolerance int64) bool {
	a, errA := strconv.ParseInt(got, 10, 64)
	b, errB := strconv.ParseInt(want, 10, 64)
	return got == want || errA == nil && errB == nil && a >= 0 && b >= 0 && max(a-b, b-a) <= tolerance
}

// alike accepts any reply with the same types and numbers of elements.
func alike() comparison {
	return comparison{agree: func(x exchange) bool { return sameShape(x.got, x.want) }}
}

// drawnFrom accepts a random choice from Redis's reply to the command that
// population returns, in groups of width strings. distinct forbids repeats.
func drawnFrom(population func(args []string) (command []string, width int, distinct bool)) comparison {
	return comparison{followsUp: true, agree: func(x exchange) bool {
		command, width, distinct := population(x.args)
		all, drawn := sortedGroups(x.reference.do(command...).leaves(), width), sortedGroups(x.got.leaves(), width)
		isForeign := func(group string) bool { return !slices.Contains(all, group) }
		hasRepeats := len(slices.Compact(slices.Clone(drawn))) < len(drawn)
		return sameShape(x.got, x.want) && !slices.ContainsFunc(drawn, isForeign) && (!distinct || !hasRepeats)
	}}
}

// poppedFromSet accepts any members, then trades them for those that Redis
// chose. That fails unless they were distinct, and really were removed.
func poppedFromSet() comparison {
	return comparison{followsUp: true, agree: func(x exchange) bool {
		got, want := x.got.leaves(), x.want.leaves()
		if !sameShape(x.got, x.want) || len(got) == 0 {
			return x.got.equal(x.want)
		}
		count := strconv.Itoa(len(got))
		return x.subject.do(join(words("SADD", x.args[1]), got)...).text == count &&
			x.subject.do(join(words("SREM", x.args[1]), want)...).text == count
	}}
}

// scanned follows both cursors to the end and compares what was seen, in groups
// of width strings. cursorAt is the cursor's place, where the name's is 0.
func scanned(cursorAt, width int) comparison {
	const maxPages = 10_000
	finish := func(c *connection, args []string, page value) (seen []string, ok bool) {
		args = slices.Clone(args)
		for range maxPages {
			if len(page.items) != 2 || page.items[0].kind != '$' || page.items[1].kind != '*' {
				break
			}
			seen = append(seen, page.items[1].leaves()...)
			if args[cursorAt] = page.items[0].text; args[cursorAt] == "0" {
				return slices.Compact(sortedGroups(seen, width)), true
			}
			page = c.do(args...)
		}
		return nil, false
	}
	return comparison{followsUp: true, agree: func(x exchange) bool {
		got, gotAll := finish(x.subject, x.args, x.got)
		want, wantAll := finish(x.reference, x.args, x.want)
		return gotAll && wantAll && slices.Equal(got, want)
	}}
}

func sameShape(a, b value) bool {
	return a.kind == b.kind && a.isNull() == b.isNull() && slices.EqualFunc(a.items, b.items, sameShape)
}

func sortedGroups(texts []string, width int) (groups []string) {
	for group := range slices.Chunk(texts, width) {
		quoted := make([]string, len(group))
		for i, text := range group {
			quoted[i] = strconv.Quote(text)
		}
		groups = append(groups, strings.Join(quoted, "="))
	}
	slices.Sort(groups)
	return groups
}
