package directive

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		" \t ":                    nil,
		"a \t b\r\n":              {"a", "b"},
		`"" ''`:                   {"", ""},
		`"\x41\xff\xzz\x4" #c`:    {"A\xffxzzx4", "#c"},
		`"\n\r\t\b\a\\\"\q"`:      {"\n\r\t\b\a\\\"q"},
		`'it\'s \n "x"' a\b`:      {`it's \n "x"`, `a\b`},
		`>"pass word" next`:       {">pass word", "next"},
		"\fa\vb \"c\"\v\xc2\xa0d": {"a\vb", "c", "\xc2\xa0d"},
	} {
		if got, err := Split(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, %v; want %q", line, got, err, want)
		}
	}
	for _, line := range []string{`"hunter2`, `'hunter2`, `"hunter2"x`, `"hunter2\"`, `"hunter2\`, `hunter2's`} {
		if _, err := Split(line); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Split(%q) gave the error %v", line, err)
		}
	}
}

func checkRoundTrip(t *testing.T, args []string) {
	t.Helper()
	var text string
	for _, arg := range args {
		text += Quote(arg) + " "
	}
	if lines, err := Parse("f", text); err != nil || len(lines) != 1 || !slices.Equal(lines[0].Args, args) {
		t.Fatalf("%q was written as %s and read as %v, %v", args, text, lines, err)
	}
}

func TestQuotedArgumentsReadBack(t *testing.T) {
	const alphabet = "ax4#\"'\\ \t\n\r\v\x00\x7f\xff"
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		args := make([]string, 1+random.IntN(4))
		for i := range args {
			for range random.IntN(6) {
				at := random.IntN(len(alphabet))
				args[i] += alphabet[at : at+1]
			}
		}
		checkRoundTrip(t, args)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("# c\r\na \"b\\x41\" 'c\\''\n")
	f.Fuzz(func(t *testing.T, text string) {
		checkRoundTrip(t, []string{text})
		lines, _ := Parse("f", text)
		for _, line := range lines {
			checkRoundTrip(t, line.Args)
		}
	})
}

func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.Mkdir("sub", 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestReadFileFollowsIncludes(t *testing.T) {
	writeFiles(t, map[string]string{
		"main":        "\ufeff# it's a comment\r\n\r\ndir sub\rINCLUDE *.conf\ninclude none*\ninclude b.conf\n\tlast 1",
		"sub/a.conf":  "\na 1",
		"sub/b.conf":  "\xff\xfeb\x00 \x002\x00",
		"sub/.c.conf": "hidden 3",
	})
	lines, err := ReadFile("main")
	const want = "[{main:3 [dir sub]} {sub/a.conf:2 [a 1]} {sub/b.conf:1 [b 2]} {sub/b.conf:1 [b 2]} {main:7 [last 1]}]"
	if got := fmt.Sprint(lines); err != nil || got != want {
		t.Fatalf("got %s, %v", got, err)
	}
}

func TestReadFileRefuses(t *testing.T) {
	files := map[string]string{
		"loop": "include back", "back": "\ninclude ./loop", "missing": "include nothing", "nul": "a\nb\x00",
		"quote": "a\nb \"c", "big": strings.Repeat("#", MaxBytes/2+1), "twice": "include big\ninclude big",
		"wide": strings.Repeat("include wider\n", 101), "wider": strings.Repeat("include empty\n", 101), "empty": "",
	}
	for depth := range maxIncludeDepth + 2 {
		files[fmt.Sprint("deep", depth)] = fmt.Sprint("include deep", depth+1)
	}
	writeFiles(t, files)
	for path, want := range map[string]string{
		"loop": "back:2: loop includes itself", "missing": "missing:1: stat nothing: no such file", "nul": "nul:2: the line holds a NUL",
		"quote": "quote:2: unbalanced quotes", "twice": "twice:2: the configuration is larger", "wide": "more than 10000 files",
		"deep0": "deep16:1: includes are nested", "sub": "is a directory", "/dev/zero": "larger than 16 MiB",
	} {
		if _, err := ReadFile(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestParseCommandLine(t *testing.T) {
	file, flags, err := ParseCommandLine([]string{
		"s.conf", "--bind", "*", "-::*", "--sentinel", "monitor", "a b", "::1", "1", "2", "--requirepass=--x= 'y", "--port 7", "--logfile=",
	})
	flag := func(args ...string) Line { return Line{Place: Place{Source: "flag --" + args[0]}, Args: args} }
	want := []Line{
		flag("bind", "*", "-::*"), flag("sentinel", "monitor", "a b", "::1", "1", "2"),
		flag("requirepass", "--x= 'y"), flag("port", "7"), flag("logfile", ""),
	}
	if err != nil || file != "s.conf" || !reflect.DeepEqual(flags, want) {
		t.Fatalf("got %q, %v, %v", file, flags, err)
	}
	for _, words := range [][]string{{"a", "b"}, {"-p", "1"}, {""}} {
		if _, _, err := ParseCommandLine(words); err == nil {
			t.Errorf("%q was accepted", words)
		}
	}
}

func TestNearest(t *testing.T) {
	known := []string{"port", "hz", "requirepass", "down-after-milliseconds"}
	for word, want := range map[string]string{
		"PROT": "port", "requirepass=x": "requirepass", "down-after": known[3], "down_after_milliseconds": known[3], "xy": "", "": "", "banana": "",
	} {
		if got, found := Nearest(word, known); got != want || found != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v; want %q", word, got, found, want)
		}
	}
}
