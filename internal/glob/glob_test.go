package glob

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/testbed"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		exact, folded bool
	}{
		{"", "", true, true},
		{"*", "", true, true},
		{"?", "", false, false},
		{"[-+]sdown", "+sdown", true, true},
		{"switch-master", "+switch-master", false, false},
		{"+S*N", "+sdown", false, true},
		{"[A-C]", "b", false, true},
		{"[^A-C]", "b", true, false},
		{`a\*`, "ab", false, false},
		{"??", "é", true, true},
		// This would never finish if every star were tried at every length.
		{strings.Repeat("a*", 200) + "b", strings.Repeat("a", 2000), false, false},
	} {
		if Match(c.pattern, []byte(c.text)) != c.exact || MatchFold([]byte(c.pattern), c.text) != c.folded {
			t.Errorf("%.40q on %.40q: want %v, and %v when folded", c.pattern, c.text, c.exact, c.folded)
		}
	}
}

func TestAgreesWithRedis(t *testing.T) {
	server := testbed.Start(t, testbed.Redis)
	random := rand.New(rand.NewPCG(1, 2))
	word := func(alphabet string, most int) string {
		text := make([]byte, 1+random.IntN(most))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	}
	var keys []string
	for range 200 {
		keys = append(keys, word(`aabbc-^[]\*`, 3))
		server.Do("set", keys[len(keys)-1], "")
	}
	for range 2000 {
		pattern := word(`abc**?[[]]^-\`, 7)
		found, err := server.Do("keys", pattern).StringSlice()
		if err != nil {
			t.Fatal(err)
		}
		for _, key := range keys {
			if want := slices.Contains(found, key); Match(pattern, key) != want {
				t.Fatalf("%q on %q: Redis says %v", pattern, key, want)
			}
		}
	}
}

func TestMatchDoesNotAllocate(t *testing.T) {
	text := []byte(strings.Repeat("ab", 100))
	if n := testing.AllocsPerRun(10, func() { MatchFold(`*[a-c]?\b*x`, text) }); n != 0 {
		t.Fatalf("%v allocations", n)
	}
}

func FuzzMatch(f *testing.F) {
	f.Add(`*[^a-\]?\`, "abc")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if Match(pattern, text) && !Match("*"+pattern, "x"+text) {
			t.Error("a leading star lost a match")
		}
		var escaped []byte
		for _, b := range []byte(text) {
			escaped = append(escaped, '\\', b)
		}
		if !Match(escaped, text) || Match(escaped, text+"x") {
			t.Error("an escaped text must match itself only")
		}
	})
}
