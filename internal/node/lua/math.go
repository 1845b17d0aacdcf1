package lua

import (
	"math"
	"math/rand/v2"

	vm "github.com/yuin/gopher-lua"
)

func (e *Engine) mathLibrary() *vm.LTable {
	const perDegree = math.Pi / 180
	functions := builtins{
		"random": e.random.draw, "randomseed": e.random.setSeed,
		"max": extreme(func(a, b float64) bool { return a > b }), "min": extreme(func(a, b float64) bool { return a < b }),
		"ldexp": func(l *vm.LState) int { return results(l, vm.LNumber(math.Ldexp(numberArg(l, 1), intArg(l, 2)))) },
		"frexp": func(l *vm.LState) int {
			fraction, exponent := math.Frexp(numberArg(l, 1))
			return results(l, vm.LNumber(fraction), vm.LNumber(exponent))
		},
		"modf": func(l *vm.LState) int {
			whole, fraction := math.Modf(numberArg(l, 1))
			return results(l, vm.LNumber(whole), vm.LNumber(fraction))
		},
	}
	for name, f := range map[string]func(float64) float64{
		"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "sqrt": math.Sqrt, "exp": math.Exp, "log": math.Log, "log10": log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
		"deg": func(x float64) float64 { return x / perDegree }, "rad": func(x float64) float64 { return x * perDegree },
	} {
		functions[name] = func(l *vm.LState) int { return results(l, vm.LNumber(f(numberArg(l, 1)))) }
	}
	for name, f := range map[string]func(x, y float64) float64{"pow": math.Pow, "fmod": math.Mod, "mod": math.Mod, "atan2": math.Atan2} {
		functions[name] = func(l *vm.LState) int { return results(l, vm.LNumber(f(numberArg(l, 1), numberArg(l, 2)))) }
	}
	library := e.library(functions)
	library.RawSetString("pi", vm.LNumber(math.Pi))
	library.RawSetString("huge", vm.LNumber(math.Inf(1)))
	return library
}

// log10 is exact for powers of ten, whose digits scripts count with it.
func log10(x float64) float64 {
	result := math.Log10(x)
	if whole := math.Round(result); math.Pow(10, whole) == x {
		return whole
	}
	return result
}

func extreme(beats func(a, b float64) bool) vm.LGFunction {
	return func(l *vm.LState) int {
		best := numberArg(l, 1)
		for i := 2; i <= l.GetTop(); i++ {
			if next := numberArg(l, i); beats(next, best) {
				best = next
			}
		}
		return results(l, vm.LNumber(best))
	}
}

// random is POSIX's lrand48, so that a seed gives the numbers that it does in Redis.
type random struct {
	state  uint64
	seeded bool
}

func (r *random) setSeed(l *vm.LState) int {
	*r = random{state: uint64(uint32(intArg(l, 1)))<<16 | 0x330e, seeded: true}
	return 0
}

func (r *random) draw(l *vm.LState) int {
	if !r.seeded {
		*r = random{state: rand.Uint64(), seeded: true}
	}
	r.state = (r.state*0x5deece66d + 0xb) % (1 << 48)
	fraction := float64(r.state>>17%math.MaxInt32) / math.MaxInt32
	low := 1
	switch l.GetTop() {
	case 0:
		return results(l, vm.LNumber(fraction))
	case 1:
	case 2:
		low = intArg(l, 1)
	default:
		raise(l, "wrong number of arguments")
	}
	high := intArg(l, l.GetTop())
	if high < low {
		badArgument(l, l.GetTop(), "interval is empty")
	}
	return results(l, vm.LNumber(math.Floor(fraction*float64(high-low+1))+float64(low)))
}
