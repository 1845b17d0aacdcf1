package lua

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	vm "github.com/yuin/gopher-lua"

	"github.com/picket-ha/picket/internal/resp"
)

// echoHost answers each command with its last argument, and soon ends a long script.
type echoHost struct{}

func (echoHost) Call(args [][]byte, reply *resp.Writer) { reply.Bulk(args[len(args)-1]) }
func (echoHost) Permits([][]byte) (bool, error)         { return true, nil }
func (echoHost) SetReplicating(bool)                    {}
func (echoHost) Log(LogLevel, string)                   {}
func (echoHost) Continue(time.Duration) error           { return Error("ERR stopped") }

type patientHost struct{ echoHost }

func (patientHost) Continue(time.Duration) error { return nil }

// run returns the reply, after checking that no fault of the engine itself became the script's error.
func run(t *testing.T, e *Engine, source string, args ...[]byte) string {
	t.Helper()
	w := resp.Writer{Protocol: resp.RESP2}
	script, err := e.Compile([]byte(source))
	if err == nil {
		err = e.Run(script, nil, args, 16<<20, &w)
	}
	if err == nil {
		return string(w.Buf)
	}
	for _, fault := range []string{"runtime error: ", "interface conversion: "} {
		if strings.Contains(err.Error(), fault) && !strings.Contains(source, fault) {
			t.Fatalf("%q with %q: %v", source, args, err)
		}
	}
	return "-" + err.Error()
}

func sampleSources() []string {
	return []string{
		"local a , b = 1 , { 2 , x = 3 ; 4 } a , b [ 1 ] = b [ 1 ] , a return a .. # b % 2 , ...",
		"local function f ( n , ... ) if n < 1 or not arg then return n else return f ( n - 1 , n ) end end return f ( 3 )",
		"for i = 1 , 3 do for k , v in pairs ( { i } ) do local g = function ( ) return k + v end if g ( ) > 2 then break end end end",
		"local s = '' repeat local t = s : rep ( 2 ) s = t .. redis . call ( 'echo' , 1 ) until # t > 4 and pcall ( error , s ) == false",
		"local c = coroutine . wrap ( function ( ... ) while true do coroutine . yield ( ... ) end end ) return { c ( 1 , nil ) , c ( ) }",
	}
}

// decoders give ARGV[1] to each parser that a script can reach.
func decoders() []string {
	return []string{
		"return cjson.encode(cjson.decode(ARGV[1]))",
		"return cmsgpack.pack(cmsgpack.unpack(ARGV[1]))",
		"return {struct.unpack(ARGV[1], ARGV[1] .. 'some more\\0 bytes')}",
		"return {string.gsub('a (b) 12', ARGV[1], '%1')}",
		"return string.format(ARGV[1], 1, 2.5, 'x')",
	}
}

func sampleInputs() []string {
	return []string{`{"a":[1,-2.5e3,"\ud83d\ude00\n",null,true]}`, "\x82\xa1a\x93\x01\xcb12345678\xc0\xd9\x01b\xdc\x00\x01\xff",
		">I2 !4 b c0 s d x", "^(%a+)%s*%b()[^%d-]-()%f[%w]%1$", "%5d %-8.3f %q %%"}
}

func FuzzSource(f *testing.F) {
	for _, source := range sampleSources() {
		f.Add(source)
	}
	e := New(echoHost{}, "7.2.4")
	f.Fuzz(func(t *testing.T, source string) { run(t, e, source) })
}

func FuzzDecoders(f *testing.F) {
	for _, input := range sampleInputs() {
		f.Add([]byte(input))
	}
	e := New(echoHost{}, "7.2.4")
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, decoder := range decoders() {
			run(t, e, decoder, input)
		}
	})
}

func TestDamagedInputLeavesTheEngineSound(t *testing.T) {
	e, random, succeeded := New(echoHost{}, "7.2.4"), rand.New(rand.NewPCG(1, 0)), 0
	vocabulary := strings.Fields(strings.Join(sampleSources(), " "))
	for i := range 2000 {
		tokens := strings.Fields(sampleSources()[i%len(sampleSources())])
		tokens[random.IntN(len(tokens))] = vocabulary[random.IntN(len(vocabulary))]
		if !strings.HasPrefix(run(t, e, strings.Join(tokens, " ")), "-") {
			succeeded++
		}
		input := bytes.Clone([]byte(sampleInputs()[i%len(decoders())]))
		input[random.IntN(len(input))] = byte(random.Uint32())
		run(t, e, decoders()[i%len(decoders())], input[:1+random.IntN(len(input))])
	}
	if succeeded < 20 {
		t.Errorf("only %d of the damaged programs ran to their end", succeeded)
	}
	if got := run(t, e, "return cjson.encode({#ARGV})"); got != "$3\r\n[0]\r\n" {
		t.Errorf("a plain script then gave %q", got)
	}
}

// Each # would otherwise walk over all the places that were emptied before.
func TestLengthDropsTheEmptyEndOfAnArray(t *testing.T) {
	table := New(echoHost{}, "7.2.4").stringList([][]byte{{'a'}, {'b'}, {'c'}})
	table.RawSetInt(2, vm.LNil)
	table.RawSetInt(3, vm.LNil)
	if size, last := length(table), table.Remove(0); size != 1 || last != vm.LString("a") {
		t.Errorf("the length is %d, and the array ends with %v", size, last)
	}
}

func TestSmallTablesTakeLittleMemory(t *testing.T) {
	e, w := New(patientHost{}, "7.2.4"), resp.Writer{}
	script, err := e.Compile([]byte("local all = {} for i = 1, 20000 do all[i] = {} all[i].id = i end"))
	if err == nil {
		err = e.Run(script, nil, nil, 20<<20, &w)
	}
	if err != nil {
		t.Error(err)
	}
}
