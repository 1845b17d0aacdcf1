package resp

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func writeEveryType(w *Writer) {
	outer := w.Begin()
	w.Simple("a\r\nb")
	w.Error("ERR c\nd")
	w.Int(-7)
	inner := w.Begin()
	w.Null()
	w.NullArray()
	w.EndMap(inner, 1)
	w.Bool(true)
	w.Double(1.5)
	w.BigNumber("12")
	w.Verbatim("txt", "hi")
	w.EndArray(outer, 8)
	w.Push(2)
	w.Set(1)
	w.BulkString("")
	w.EndSet(w.Begin(), 0)
}

func TestWriter(t *testing.T) {
	for protocol, want := range map[Protocol]string{
		RESP2: "*8|+a  b|-ERR c d|:-7|*2|$-1|*-1|:1|$3|1.5|$2|12|$2|hi|*2|*1|$0||*0|",
		RESP3: "*8|+a  b|-ERR c d|:-7|%1|_|_|#t|,1.5|(12|=6|txt:hi|>2|~1|$0||~0|",
	} {
		w := Writer{Protocol: protocol}
		writeEveryType(&w)
		if got := strings.ReplaceAll(string(w.Buf), "\r\n", "|"); got != want {
			t.Errorf("RESP%d:\n got %s\nwant %s", protocol, got, want)
		}
	}
}

func TestDoublesMatchRedis(t *testing.T) {
	server := testbed.Start(t, testbed.Redis)
	values := []float64{0, math.Inf(1), math.Inf(-1), 1 << 62, 0.1, 1.0 / 3, math.MaxFloat64, 5e-324, 1234567890123456789012}
	for exponent := -12; exponent <= 21; exponent++ {
		for _, digits := range []string{"1", "-2.5", "1.2345", "7.654321", "-1.23456789012"} {
			value, err := strconv.ParseFloat(digits+"e"+strconv.Itoa(exponent), 64)
			if err != nil {
				t.Fatal(err)
			}
			values = append(values, value)
		}
	}
	for _, value := range values {
		server.Do("zadd", "z", strconv.FormatFloat(value, 'g', -1, 64), "m")
		got, want := string(AppendDouble(nil, value)), fmt.Sprint(server.Do("zscore", "z", "m").Val())
		// Redis misses the shortest digits of a few large values: 1.2345e21 is 1234499999999999900000 there.
		missedShortest := math.Abs(value) > 1e19 && strings.Contains(want, "99999")
		if got != want && !missedShortest {
			t.Errorf("got %s, Redis has %s", got, want)
		}
	}
}

func TestNumbersReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		f := math.Float64frombits(random.Uint64())
		if back, err := strconv.ParseFloat(string(AppendDouble(nil, f)), 64); err != nil || back != f && !math.IsNaN(f) {
			t.Fatalf("%v came back as %v, %v", f, back, err)
		}
	}
	for _, text := range strings.Split("0,-0,+1,01,-,,1 ,-12,9223372036854775807,9223372036854775808,-9223372036854775808,-9223372036854775809", ",") {
		want, err := strconv.ParseInt(text, 10, 64)
		valid := err == nil && strconv.FormatInt(want, 10) == text
		if got, ok := ParseInt([]byte(text)); ok != valid || ok && got != want {
			t.Errorf("ParseInt(%q) = %d, %v", text, got, ok)
		}
	}
}
