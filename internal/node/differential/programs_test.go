package differential

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/resp"
)

// author writes random Lua in which no step fails, to find what the compiler gets wrong.
// The variables a, b and c hold numbers, and x and y anything.
type author struct{ *dice }

const programFrame = `local a, b, c, x, y, t, log, closures = 1, 2, 3, nil, "s", {4, 5, k = 6}, {}, {}
local function note(...) for i = 1, select("#", ...) do
  local v = select(i, ...) log[#log + 1] = type(v) == "table" and "table" .. #v or v == 0 and "0" or tostring(v) end return ... end
local function two() return 7, 8 end
%s
for _, f in ipairs(closures) do note(f()) end
note(a, b, c, x, y, t[1], t[2], t.k) return log`

// fill replaces each marker in one of the forms with random code.
func (w author) fill(depth int, forms ...string) string {
	var out strings.Builder
	for form := w.pick(forms...); ; {
		before, after, found := strings.Cut(form, "$")
		if out.WriteString(before); !found {
			return out.String()
		}
		out.WriteString(w.part(after[0], depth-1))
		form = after[1:]
	}
}

func (w author) part(kind byte, depth int) string {
	switch leaf := depth <= 0 || w.oneIn(4); {
	case kind == 'n':
		return w.pick("a", "b", "c")
	case kind == 'v':
		return w.pick("x", "y")
	case kind == 'T':
		return w.pick("a", "b", "c", "t[1]", "t[2]", "t.k")
	case kind == 'N' && leaf:
		return w.fill(0, "$T", "$n", "1", "2", "9")
	case kind == 'N':
		return w.fill(depth, "($N + $N)", "($N - $N)", "($N * $N % 11)", "(- $N)", "#($N + 1 - 1 .. 'x')", "(($V) and $N or $N)", "(note($N, $V))", "(two())", "#{$N, two()}")
	case kind == 'V' && leaf:
		return w.fill(0, "$v", "$v", "$n", "nil", "true", "false", "'s'")
	case kind == 'V':
		return w.fill(depth, "$N", "($V and $V)", "($V or $V)", "$V and $V or $V", "(not $V)", "not $v", "($N < $N)", "($N >= $N)", "(($V) == ($V))",
			"note($V)", "note()", "({$V})[1]", "({k = $V}).k", "(function(...) return $V end)($V)")
	case leaf:
		return w.fill(3, "$T = $N;", "$v = $V;", "$v = $V;", "$n, $T = $N, $N;", "$v, $v = $V, $V;", "$v, $n, $v = $V, two();", "note($V, $V);", "local $n = $N;",
			"local $v = $V;", "local $v;", "local $v, $v = $V;", "local $v, $n = $V, $N;", "closures[#closures + 1] = function() $n = $n + 1 return $n, $v end;")
	default:
		return w.fill(depth, "$S $S", "$S $S $S", "if $V then $S end", "if $V then $S elseif $V then $S else $S end", "do $S end",
			"for $n = 1, 2 do $S if $V then break end $S end", "for _, $n in ipairs({3, 4}) do $S end", "for $n in pairs({1}) do $S end",
			"do local i = 0 while i < 2 do i = i + 1 $S if $V then break end end end", "do local i = 0 repeat i = i + 1 $S until i > 1 or $V end",
			"pcall(function() $S if $V then error() end $S end);", "note((function($n, $v) $S return $V, $V end)($N));")
	}
}

func TestRandomProgramsAgreeWithRedis(t *testing.T) {
	const programsPerSeed = 50
	p := startScriptPair(t, resp.RESP2)
	for seed := *seedFlag; seed < *seedFlag+*seedsFlag && !t.Failed(); seed++ {
		w := author{&dice{Rand: rand.New(rand.NewPCG(seed, 0))}}
		for range programsPerSeed {
			program := fmt.Sprintf(programFrame, w.fill(4, "$S"))
			if want := p.compare(false, "EVAL", program, "0"); want.isError() {
				t.Fatalf("seed %d: %s\nfails: %s", seed, program, want)
			}
		}
	}
}

func TestRandomPatternsAgreeWithRedis(t *testing.T) {
	const script = `local text, pattern, all = ARGV[1], ARGV[2], {}
		for first in text:gmatch(pattern) do all[#all + 1] = first end
		return {{text:find(pattern)}, {text:match(pattern, 2)}, {text:gsub(pattern, "<%1>")}, all}`
	const patternsPerSeed = 50
	p := startScriptPair(t, resp.RESP2)
	for seed := *seedFlag; seed < *seedFlag+*seedsFlag && !t.Failed(); seed++ {
		d := &dice{Rand: rand.New(rand.NewPCG(seed, 0))}
		items := func() string {
			return strings.Join(d.repeat(0, 2, func() []string {
				if d.oneIn(8) {
					return words(d.pick("()", "%b()", "%baa", "%f[%w]", "%f[^a]"))
				}
				return words(d.pick("a", "b", ".", "%d", "%W", "%s", "%p", "%(", "[ab]", "[^a%d]", "[a-c-]", "[]^]", "%u"), d.pick("", "", "*", "+", "-", "?"))
			}), "")
		}
		for range patternsPerSeed {
			text := strings.Join(d.repeat(0, 12, func() []string { return words(d.pick("a", "a", "b", "1", " ", "(", ")", "-", "]", "B", "\xe9")) }), "")
			pattern := d.pick("", "", "^") + items() + d.pick("", "("+items()+")") + items() + d.pick("", "", "$")
			p.compare(false, "EVAL", script, "0", text, pattern)
		}
	}
}
