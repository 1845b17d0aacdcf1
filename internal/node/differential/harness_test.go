package differential

import (
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

// Two real servers are made to differ in one way at a time.
func TestComparisonCanFail(t *testing.T) {
	r := &run{
		subject:    startSide(t, resp.RESP2, testbed.Redis, testbed.Redis),
		reference:  startSide(t, resp.RESP2, testbed.Redis, testbed.Redis),
		generators: stringGenerators(),
	}
	primary, replica := r.subject.inspector, r.subject.replicas[0]
	expect := func(err error, complaint string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("got %v, want a complaint about %q", err, complaint)
		}
	}
	if err := r.sendAll(exactly("SET", "k", "v"), exactly("GET", "k")); err != nil {
		t.Fatal(err)
	}
	if err := r.compareData(); err != nil {
		t.Fatal(err)
	}

	primary.pipeline(words("SELECT", "0"), words("EXPIRE", "k", "1000"))
	r.subject.notifications()
	expect(r.compareData(), "the primaries differ")
	expect(r.send(call{words("TTL", "k"), within(10_000)}), "the replies")

	replica.pipeline(words("CONFIG", "SET", "replica-read-only", "no"), words("SELECT", "0"), words("APPEND", "k", "!"))
	expect(r.compareData(), "differs from its primary")

	primary.must("CONFIG", "SET", "notify-keyspace-events", "KEAn")
	expect(r.play(1), "the notifications")

	primary.must("CONFIG", "SET", "notify-keyspace-events", "KEAmn")
	r.subject.client.pipeline(words("DISCARD"), words("HELLO", "3"))
	expect(r.play(1), "the replies")
}

func TestLooseComparisonsCanFail(t *testing.T) {
	array := func(texts ...string) value {
		v := value{kind: '*'}
		for _, text := range texts {
			v.items = append(v.items, value{kind: '$', text: text})
		}
		return v
	}
	number := func(text string) value { return value{kind: ':', line: text, text: text} }
	for i, test := range []struct {
		compare         comparison
		want, good, bad value
	}{
		{unordered(1), array("a", "b"), array("b", "a"), array("a", "a")},
		{unordered(2), array("a", "1", "b", "2"), array("b", "2", "a", "1"), array("a", "2", "b", "1")},
		{within(5), number("10"), number("15"), number("16")},
		{within(5), number("-1"), number("-1"), number("-2")},
		{alike(), array("a"), array("b"), array("a", "b")},
	} {
		if !test.compare.accepts(exchange{got: test.good, want: test.want}) || test.compare.accepts(exchange{got: test.bad, want: test.want}) {
			t.Errorf("comparison %d must accept %s for %s, and refuse %s", i, test.good, test.want, test.bad)
		}
	}
}
