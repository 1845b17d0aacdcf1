package rdb

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc64"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
)

func everyOpcode() string {
	return fileOf("REDIS0014", "\xfa\x04bits\xc0\x40"+"\xfe\x03\xfb\x03\x02\xf4\x01\x01\x00"+
		"\xfc"+little(1234, 8)+"\xf8\x09\x00\x01a\x01x"+
		"\xfd"+little(5, 4)+"\xf9\x07\x02\x01b\x01\x01y"+
		"\xfa\x04late\x01z"+"\xfe\x00\x10\x00"+str(listpackOf("\x81f\x02", "\x01\x01")))
}

func TestFiles(t *testing.T) {
	const key, plain = "\x00\x01k\x01v", "0 k @0 ~0 string v"
	for file, want := range map[string]string{
		everyOpcode():                                                "3 a @1234 ~9 string x; 3 b @5000 ~0 set y; 0  @0 ~0 hash f=1",
		"REDIS0004" + key + "\xff":                                   plain,
		"REDIS0009" + key + "\xff" + little(0, 8):                    plain,
		fileOf("REDIS0006", "\xfc"+little(0, 8)+key):                 "0 k @1 ~0 string v",
		fileOf("REDIS0006", "\xfc"+little(-1, 8)+key):                plain,
		fileOf("VALKEY080", "\xf3\x03job\x01\x01\x02"+key):           plain,
		fileOf("VALKEY080", "\x16\x01k\x01\x01f\x01v"+little(-1, 8)): "0 k @0 ~0 hash f=v",
	} {
		if got, err := describeFile(strings.NewReader(file)); err != nil || got != want {
			t.Errorf("%q: got %q, %v, want %q", file, got, err, want)
		}
	}
}

func TestReaderStopsAtTheEnd(t *testing.T) {
	for size := 16; size < 120; size++ {
		source := bufio.NewReaderSize(strings.NewReader(everyOpcode()+"next"), size)
		r, err := NewReader(source, testDatabases)
		for err == nil {
			_, err = r.Next()
		}
		rest, _ := io.ReadAll(source)
		if !errors.Is(err, io.EOF) || string(rest) != "next" || fmt.Sprint(r.Aux()) != "map[bits:64 late:z]" {
			t.Fatalf("with a buffer of %d: %v, left %q, aux %v", size, err, rest, r.Aux())
		}
	}
}

func TestUnsupportedIsNamed(t *testing.T) {
	const module = "\x81\xbd\xe7\x2d\xa2\xbb\x1e\xb4\x00"
	for _, c := range []struct{ magic, records, want string }{
		{"REDIS0015", "", "offset 0: format version REDIS0015"},
		{"VALKEY081", "", "offset 0: format version VALKEY081"},
		{"REDIS0014", "\x00\x01a\x00\x1c\x01k", `offset 13, key "k": an array`},
		{"REDIS0014", "\x1c\x00", `key "": an array`},
		{"REDIS0014", "\x07\x01k" + module, `key "k": a value of module type vectorset`},
		{"REDIS0014", "\xf7" + module, "offset 9: data of module vectorset"},
		{"REDIS0014", "\xf3\x01name\x02\x01\x05\x01s\x00" + "\x00\x01k\x01v", `key "k": a module's metadata`},
		{"REDIS0010", "\xf6\x01f", `a function ("f")`},
		{"REDIS0014", "\xfe\x10\x00\x01k\x00", `key "k": database 16, while "databases" is 16`},
	} {
		_, err := describeFile(strings.NewReader(fileOf(c.magic, c.records)))
		if !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	file := everyOpcode()
	for size := range len(file) {
		_, err := describeFile(strings.NewReader(file[:size]))
		placed, ok := errors.AsType[*Error](err)
		if !ok || !errors.Is(err, io.ErrUnexpectedEOF) || placed.Offset != int64(size) {
			t.Errorf("cut at %d: got %v", size, err)
		}
	}
}

func TestEveryChangedByteIsRefused(t *testing.T) {
	file := []byte(fileOf("REDIS0010", everyOpcode()[magicSize:len(everyOpcode())-1-checksumSize]))
	for at := range file {
		for flip := 1; flip < 256; flip++ {
			file[at] ^= byte(flip)
			if got, err := describeFile(bytes.NewReader(file)); err == nil {
				t.Errorf("byte %d ^ %#x loaded as %q", at, flip, got)
			}
			file[at] ^= byte(flip)
		}
	}
	file[len(file)-1]++
	if _, err := describeFile(bytes.NewReader(file)); !errors.Is(err, ErrChecksum) {
		t.Errorf("got %v, want a wrong checksum", err)
	}
}

func TestSourceErrorIsKept(t *testing.T) {
	source := io.MultiReader(strings.NewReader(everyOpcode()[:30]), iotest.ErrReader(io.ErrClosedPipe))
	if _, err := describeFile(source); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestClaimsAreNotAllocated(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, c := range damagedValues() {
		if _, err := describeFile(strings.NewReader("REDIS0012" + c.value[:1] + "\x01k" + c.value[1:])); err == nil {
			t.Errorf("%s loaded", c.name)
		}
	}
	runtime.ReadMemStats(&after)
	if grown := after.TotalAlloc - before.TotalAlloc; grown > 1<<20 {
		t.Errorf("allocated %d bytes", grown)
	}
}

func TestStringKeysDoNotAllocate(t *testing.T) {
	const keys = 20_000
	var file bytes.Buffer
	allocations := testing.AllocsPerRun(2, func() {
		w := NewWriter(&file, PlainVersion)
		for range keys {
			w.Key(0, []byte("key"), String, 1)
			w.String([]byte("value"))
		}
		err := w.Close()
		r, _ := NewReader(bufio.NewReader(&file), 1)
		for i := 0; i < keys && err == nil; i++ {
			_, err = r.Next()
		}
		if file.Reset(); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 50 {
		t.Errorf("%v allocations for %d keys", allocations, keys)
	}
}

func TestChecksum(t *testing.T) {
	if got := checksum(0, []byte("123456789")); got != 0xE9C6D914C4B8D9CA {
		t.Errorf("got %x", got)
	}
	table, data := crc64.MakeTable(jonesPolynomial), make([]byte, 200)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	want := ^crc64.Update(^uint64(0), table, data)
	for cut := range data {
		if got := checksum(checksum(0, data[:cut]), data[cut:]); got != want {
			t.Errorf("cut at %d: got %x, want %x", cut, got, want)
		}
	}
}

func BenchmarkChecksum(b *testing.B) {
	data := make([]byte, pieceSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	b.SetBytes(pieceSize)
	for b.Loop() {
		checksum(0, data)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(everyOpcode())
	for _, c := range append(soundValues(), damagedValues()...) {
		f.Add("REDIS0004" + c.value[:1] + "\x01k" + c.value[1:min(len(c.value), 500)] + "\xff") // This version has no checksum.
	}
	f.Fuzz(func(t *testing.T, file string) {
		whole, err := describeFile(strings.NewReader(file))
		pieces, piecesErr := describeFile(iotest.OneByteReader(strings.NewReader(file)))
		if whole != pieces || fmt.Sprint(err) != fmt.Sprint(piecesErr) {
			t.Fatalf("whole: %q, %v; in pieces: %q, %v", whole, err, pieces, piecesErr)
		}
		if placed, ok := errors.AsType[*Error](err); err != nil && (!ok || placed.Offset > int64(len(file))) {
			t.Fatalf("no valid offset in %v", err)
		}
	})
}
