package lua

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

func (e *Engine) bitLibrary() *vm.LTable {
	functions := builtins{"tohex": toHex}
	for name, f := range map[string]func(uint32) uint32{
		"tobit": func(x uint32) uint32 { return x }, "bnot": func(x uint32) uint32 { return ^x }, "bswap": bits.ReverseBytes32,
	} {
		functions[name] = func(l *vm.LState) int { return returnBits(l, f(bitsArg(l, 1))) }
	}
	for name, f := range map[string]func(x uint32, by int) uint32{
		"lshift": func(x uint32, by int) uint32 { return x << by }, "rshift": func(x uint32, by int) uint32 { return x >> by },
		"arshift": func(x uint32, by int) uint32 { return uint32(int32(x) >> by) },
		"rol":     bits.RotateLeft32, "ror": func(x uint32, by int) uint32 { return bits.RotateLeft32(x, -by) },
	} {
		functions[name] = func(l *vm.LState) int { return returnBits(l, f(bitsArg(l, 1), int(bitsArg(l, 2)%32))) }
	}
	for name, f := range map[string]func(x, y uint32) uint32{
		"band": func(x, y uint32) uint32 { return x & y }, "bor": func(x, y uint32) uint32 { return x | y },
		"bxor": func(x, y uint32) uint32 { return x ^ y },
	} {
		functions[name] = func(l *vm.LState) int {
			result := bitsArg(l, 1)
			for i := 2; i <= l.GetTop(); i++ {
				result = f(result, bitsArg(l, i))
			}
			return returnBits(l, result)
		}
	}
	return e.library(functions)
}

// bitsArg rounds, and wraps to 32 bits. The addition moves the integer into the low bits of the mantissa.
func bitsArg(l *vm.LState, n int) uint32 { return uint32(math.Float64bits(numberArg(l, n) + 3<<51)) }

func returnBits(l *vm.LState, x uint32) int { return results(l, vm.LNumber(int32(x))) }

func toHex(l *vm.LState) int {
	text, digits := fmt.Sprintf("%08x", bitsArg(l, 1)), 8
	if l.GetTop() > 1 {
		digits = int(int32(bitsArg(l, 2)))
	}
	if digits < 0 {
		text, digits = strings.ToUpper(text), -digits
	}
	return results(l, vm.LString(text[max(len(text)-digits, 0):]))
}
