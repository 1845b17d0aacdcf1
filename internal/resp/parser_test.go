package resp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// transcript parses input that arrives in pieces, and gives a line for each command and for an error.
func transcript(limits Limits, input []byte, piece func() int) (lines []string) {
	reader := NewReader(limits)
	for {
		args, size, err := reader.Next(nil)
		switch {
		case err != nil:
			return append(lines, strings.TrimPrefix(err.Error(), "Protocol error: "))
		case size > 0:
			lines = append(lines, fmt.Sprintf("%d%q", size, args))
		case len(input) == 0:
			return lines
		default:
			n := copy(reader.Space(), input[:min(piece(), len(input))])
			reader.Filled(n)
			input = input[n:]
		}
	}
}

func every(n int) func() int { return func() int { return n } }

func smallLimits() Limits { return Limits{MaxArgs: 4, MaxBulk: 20, MaxInline: 24, MaxCommand: 50} }

func parserCases() map[string]string {
	twenty := "$20\r\n" + strings.Repeat("x", 20) + "\r\n"
	return map[string]string{
		"*2\r\n$3\r\nget\r\n$0\r\n\r\nping\n": `19["get" ""] 5["ping"]`,
		"*1\r\n$2\r\n\r\n\r\n":                `12["\r\n"]`,
		"*0\r\n*-1\r\n\r\n\n":                 `4[] 5[] 2[] 1[]`,
		" a  b \r\n":                          `8["a" "b"]`,
		"a\t\"b\\x41\\n\" 'c d'\r\n":          `19["a" "bA\n" "c d"]`,
		"*1\r\n$4\r\npi":                      "",
		"\"a\r\n":                             "unbalanced quotes in request",
		"a b c d e\n":                         "too big inline request",
		strings.Repeat("a", 25):               "too big inline request",
		"*" + strings.Repeat("1", 25):         "too big mbulk count string",
		"*1\r\n$" + strings.Repeat("1", 25):   "too big bulk count string",
		"*5\r\n":                              "invalid multibulk length",
		"*01\r\n":                             "invalid multibulk length",
		"*\n":                                 "invalid multibulk length",
		"*1\r\n$21\r\n":                       "invalid bulk length",
		"*1\r\n$-1\r\n":                       "invalid bulk length",
		"*1\r\n$18446744073709551617\r\n":     "invalid bulk length",
		"*1\r\n:1\r\n":                        "expected '$', got ':'",
		"*1\r\n$1\r\nabc":                     "invalid CRLF in request",
		"*2\r\n" + twenty + twenty:            "too big request",
	}
}

func TestParse(t *testing.T) {
	for input, want := range parserCases() {
		for piece := 1; piece <= len(input); piece++ {
			if got := strings.Join(transcript(smallLimits(), []byte(input), every(piece)), " "); got != want {
				t.Fatalf("%q in pieces of %d: got %s, want %s", input, piece, got, want)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for input := range parserCases() {
		f.Add([]byte(input), uint8(0))
	}
	f.Fuzz(func(t *testing.T, input []byte, piece uint8) {
		whole := transcript(smallLimits(), input, every(len(input)))
		if cut := transcript(smallLimits(), input, every(int(piece)+1)); !slices.Equal(whole, cut) {
			t.Fatalf("whole: %q, in pieces: %q", whole, cut)
		}
	})
}

func TestRandomCommandsSurviveAnyCutting(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var stream Writer
		var want []string
		for range 30 {
			start, args := len(stream.Buf), make([][]byte, 1+random.IntN(4))
			stream.Array(len(args))
			for i := range args {
				args[i] = bytes.Repeat([]byte{"\r\n$*a"[random.IntN(5)]}, random.IntN(1<<random.IntN(19)))
				stream.Bulk(args[i])
			}
			want = append(want, fmt.Sprintf("%d%q", len(stream.Buf)-start, args))
		}
		got := transcript(DefaultLimits(), stream.Buf, func() int { return 1 + random.IntN(1<<random.IntN(17)) })
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: the commands changed", seed)
		}
	}
}

// Spoiling what has been parsed shows that it is not looked at again.
func TestParseResumes(t *testing.T) {
	for _, c := range [][2]string{{"*2\r\n$1\r\na\r\n$1\r\n", "*!!!!!!!a!!!!!!b\r\n"}, {"abc", "a\nc\n"}} {
		parser := Parser{Limits: DefaultLimits()}
		if _, size, err := parser.Parse(nil, []byte(c[0])); size != 0 || err != nil {
			t.Fatal(size, err)
		}
		if _, size, err := parser.Parse(nil, []byte(c[1])); size != len(c[1]) || err != nil {
			t.Errorf("%q: size %d, %v", c[1], size, err)
		}
	}
}

func TestBufferFollowsWhatWasReceived(t *testing.T) {
	const size = 1 << 20
	reader := NewReader(DefaultLimits())
	source := iotest.DataErrReader(strings.NewReader(fmt.Sprintf("*1\r\n$%d\r\n%s\r\n", size, make([]byte, size))))
	for taken := 0; taken == 0; {
		err := reader.Fill(source)
		if held := len(reader.Buffered()); err != nil || len(reader.buffer) > initialBuffer+3*held {
			t.Fatalf("a buffer of %d for %d bytes, %v", len(reader.buffer), held, err)
		}
		if _, taken, err = reader.Next(nil); err != nil {
			t.Fatal(err)
		}
	}
	if err := reader.Fill(source); !errors.Is(err, io.EOF) || len(reader.buffer) != initialBuffer {
		t.Fatalf("a buffer of %d is left, %v", len(reader.buffer), err)
	}
}

const setCommand = "*3\r\n$3\r\nSET\r\n$16\r\nkey:000000000001\r\n$8\r\nvalue123\r\n"

func TestHotPathDoesNotAllocate(t *testing.T) {
	reader, args, w := NewReader(DefaultLimits()), make([][]byte, 0, 8), Writer{}
	allocations := testing.AllocsPerRun(100, func() {
		reader.Filled(copy(reader.Space(), setCommand+"GET key\r\n"))
		args, _, _ = reader.Next(args[:0])
		args, _, _ = reader.Next(args)
		w.Reset()
		writeEveryType(&w)
	})
	if allocations != 0 || len(args) != 5 {
		t.Fatalf("%v allocations for %q", allocations, args)
	}
}

func BenchmarkParse(b *testing.B) {
	parser, input, args := Parser{Limits: DefaultLimits()}, []byte(setCommand), make([][]byte, 0, 3)
	b.ReportAllocs()
	for b.Loop() {
		if _, size, err := parser.Parse(args, input); size != len(input) {
			b.Fatal(size, err)
		}
	}
}
