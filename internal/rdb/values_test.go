package rdb

import (
	"errors"
	"math"
	"strings"
	"testing"
	"testing/iotest"
)

// valueCase is a type byte and a value, with its description or a part of its error.
type valueCase struct{ name, value, want string }

func soundValues() []valueCase {
	long, edge := strings.Repeat("x", 300), strings.Repeat("y", 16378)
	edgeEntry := "\xf0" + little(len(edge), 4) + edge
	timed := str(listpackOf("\x81f\x02", "\x05\x01", "\x00\x01"))
	return []valueCase{
		{"int8", "\x00\xc0\x80", "string -128"},
		{"int16", "\x00\xc1\x00\x80", "string -32768"},
		{"int32", "\x00\xc2\xff\xff\xff\x7f", "string 2147483647"},
		{"32-bit length", "\x00\x80\x00\x00\x00\x01a", "string a"},
		{"64-bit length", "\x00\x81\x00\x00\x00\x00\x00\x00\x00\x01a", "string a"},
		{"LZF", "\x00\xc3\x06\x16\x01ab\xe0\x0b\x01", "string " + strings.Repeat("ab", 11)},
		{"linked list", "\x01\x02\x01a\xc0\x07", "list a 7"},
		{"text scores", "\x03\x03\x01a\x031.5\x01b\xfe\x01c\xff", "zset a=1.5 b=+Inf c=-Inf"},
		{"integer fields", "\x04\x01\xc0\x01\xc0\x02", "hash 1=2"},
		{"zipmap", "\x09" + str("\x02\x01a\x02\x01bc?\x01d\xfe"+little(300, 4)+"\x00"+long+"\xff"), "hash a=bc d=" + long},
		{"uncounted zipmap", "\x09" + str("\xfe\x01a\x00\x00\xff"), "hash a="},
		{"ziplist strings", "\x0a" + str(ziplistOf("\x01a", "\x41\x2c"+long, "\x80\x00\x00\x00\x01b")), "list a " + long + " b"},
		{"ziplist integers", "\x0a" + str(ziplistOf("\xf1", "\xfd", "\xfe\xff", "\xc0"+little(-300, 2),
			"\xf0"+little(-70000, 3), "\xd0"+little(1<<30, 4), "\xe0"+little(math.MinInt64, 8))),
			"list 0 12 -1 -300 -70000 1073741824 -9223372036854775808"},
		{"intset", "\x0b" + str(little(2, 4)+little(2, 4)+little(-5, 2)+little(9, 2)), "set -5 9"},
		{"ziplist sorted set", "\x0c" + str(ziplistOf("\xf2", "\xf3", "\x01b", "\x03inf")), "zset 1=2 b=+Inf"},
		{"ziplist hash", "\x0d" + str(ziplistOf("\xf2", "\xf3", "\x01f", "\x00")), "hash 1=2 f="},
		{"list of ziplists", "\x0e\x02" + str(ziplistOf("\x01a")) + str(ziplistOf("\x01b")), "list a b"},
		{"quicklist", "\x12\x02\x01\x01a\x02" + str(listpackOf("\xdf\xff\x02")), "list a -1"},
		{"uncounted listpack", "\x14" + str(patched(listpackOf("\x01\x01"), 4, "\xff\xff")), "set 1"},
		{"back-length of 7.0", "\x14" + str(listpackOf(edgeEntry+"\x00\xff\xff")), "set " + edge},
		{"back-length of 8", "\x14" + str(listpackOf(edgeEntry+"\x7f\xff")), "set " + edge},
		{"old timed hash", "\x16\x01\x00\x01f\x01v", "hash f=v"},
		{"old timed listpack", "\x17" + timed, "hash f=5"},
		{"timed hash", "\x18" + little(0, 8) + "\x01\x00\x01f\x01v", "hash f=v"},
		{"old hash with a time", "\x16\x01\x05\x01f\x01v", "hash f=v @5"},
		{"hash with times", "\x18" + little(70, 8) + "\x03\x01\x01f\x01v\x00\x01g\x01v\x03\x01h\x01v", "hash f=v @70 g=v h=v @72"},
		{"listpack with a time", "\x19" + little(9, 8) + str(listpackOf("\x81f\x02", "\x05\x01", "\x09\x01")), "hash f=5 @9"},
		{"timed listpack", "\x19" + little(0, 8) + timed, "hash f=5"},
	}
}

func damagedValues() []valueCase {
	ziplist, listpack := ziplistOf("\x01a", "\x01b"), listpackOf("\x81a\x02")
	return []valueCase{
		{"unknown type", "\x08", "unknown type of value 8"},
		{"length encoding", "\x00\xc4", "unknown length encoding"},
		{"claimed string", "\x00\x80\x7f\xff\xff\xff", "truncated"},
		{"endless string", "\x00\x81" + little(-1, 8), "past the limit"},
		{"claimed count", "\x01\x81" + little(-1, 8), "truncated"},
		{"claimed expansion", "\x00\xc3\x02\x80\x7f\xff\xff\xff\x00a", "stated size"},
		{"long expansion", "\x00\xc3\x06\x03\x01ab\xe0\x0b\x01", "stated size"},
		{"short expansion", "\x00\xc3\x02\x02\x00a", "stated size"},
		{"early reference", "\x00\xc3\x04\x04\x00a\x20\x01", "before its start"},
		{"cut literal", "\x00\xc3\x02\x02\x01a", "inside an instruction"},
		{"cut reference", "\x00\xc3\x04\x20\x00a\xe0\x00", "inside an instruction"},
		{"binary NaN", "\x05\x01\x01a" + little(-1, 8), "not a number"},
		{"marked NaN", "\x03\x01\x01a\xfd", "not a number"},
		{"spelt NaN", "\x11" + str(listpackOf("\x81a\x02", "\x83nan\x04")), "not a number"},
		{"word as score", "\x11" + str(listpackOf("\x81a\x02", "\x81a\x02")), "not a number"},
		{"field alone", "\x10" + str(listpack), "incomplete"},
		{"node kind", "\x12\x01\x03\x00", "quicklist node"},
		{"intset width", "\x0b" + str(little(1, 4)+little(1, 4)+"a"), "width or count"},
		{"intset count", "\x0b" + str(little(2, 4)+little(-1, 4)+"ab"), "width or count"},
		{"intset order", "\x0b" + str(little(2, 4)+little(2, 4)+"aaaa"), "ascend"},
		{"zipmap count", "\x09" + str("\x02\x01a\x00\x00\xff"), "count of entries"},
		{"zipmap end", "\x09" + str("\x01\x01a\x00\x00"), "no end marker"},
		{"ziplist total", "\x0a" + str(patched(ziplist, 0, "\x01")), "total size"},
		{"ziplist tail", "\x0a" + str(patched(ziplist, 4, "\x0a")), "last entry"},
		{"ziplist count", "\x0a" + str(patched(ziplist, 8, "\x03")), "count of entries"},
		{"ziplist previous", "\x0a" + str(patched(ziplist, 13, "\x02")), "previous entry"},
		{"ziplist encoding", "\x0a" + str(ziplistOf("\xc1")), "entry encoding"},
		{"listpack count", "\x14" + str(patched(listpack, 4, "\x02")), "count of entries"},
		{"listpack back-length", "\x14" + str(listpackOf("\x81a\x03")), "back-length"},
		{"listpack encoding", "\x14" + str(listpackOf("\xf5\x01")), "entry encoding"},
		{"listpack overrun", "\x14" + str(listpackOf("\xf0\xff\xff\xff\xff")), "ends too early"},
		{"listpack early end", "\x14" + str(listpackOf("\xff")), "follow its end"},
		{"trailing bytes", "\x00\x01ab", "follow the value"},
	}
}

func TestEncodings(t *testing.T) {
	for _, c := range soundValues() {
		if got, err := describePayload(payloadOf(c.value, 12)); err != nil || got != c.want {
			t.Errorf("%s in a payload: got %.80q, %v", c.name, got, err)
		}
		file := strings.NewReader(fileOf("REDIS0012", c.value[:1]+"\x01k"+c.value[1:]))
		if got, err := describeFile(iotest.OneByteReader(file)); err != nil || got != "0 k @0 ~0 "+c.want {
			t.Errorf("%s in a file: got %.80q, %v", c.name, got, err)
		}
	}
}

func TestDamagedValues(t *testing.T) {
	for _, c := range damagedValues() {
		_, err := describePayload(payloadOf(c.value, 12))
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrUnsupported) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func TestPayloadFooter(t *testing.T) {
	const hello = "\x00\x05hello\x0a\x00\x63\x72\xdf\x76\x65\x34\x20\x0a"
	if got := BuildPayload(String, func(w *Writer) { w.String([]byte("hello")) }); string(got) != hello {
		t.Errorf("got %q, want %q", got, hello)
	}
	for _, payload := range []string{"", hello[:9], patched(hello, 2, "j"), string(payloadOf("\x00\x00", 15))} {
		if _, err := OpenPayload([]byte(payload)); !errors.Is(err, ErrFooter) {
			t.Errorf("%q: got %v", payload, err)
		}
	}
}

// FuzzPayload supplies the checksum itself, so that changed values reach the decoder.
func FuzzPayload(f *testing.F) {
	for _, c := range append(soundValues(), damagedValues()...) {
		f.Add(c.value[:min(len(c.value), 500)], false)
	}
	f.Fuzz(func(t *testing.T, value string, valkey bool) {
		magic, version := "REDIS0014", newestRedisVersion
		if valkey {
			magic, version = "VALKEY080", valkeyVersion
		}
		want, err := describePayload(payloadOf(value, version))
		if err != nil {
			return
		}
		got, err := describeFile(strings.NewReader(fileOf(magic, value[:1]+"\x01k"+value[1:])))
		if err != nil || got != "0 k @0 ~0 "+want {
			t.Fatalf("a payload gives %q, a file %q, %v", want, got, err)
		}
	})
}
