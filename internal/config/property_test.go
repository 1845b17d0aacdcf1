package config

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/model"
)

// buildText reads no file, whatever the text says.
func buildText(text string, asYAML bool) (*draft, error) {
	c := newCatalog()
	var entries []entry
	var lines []directive.Line
	var err error
	if asYAML {
		entries, err = c.fromYAML("f", text)
	} else if lines, err = directive.Parse("f", text); err == nil {
		entries, err = c.fromLines(lines)
	}
	if err != nil {
		return nil, err
	}
	return build(c, entries, nil, nil)
}

func TestBothSyntaxesKeepAnyGroup(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	word := func() string {
		alphabet := []rune(`aA. :#"'\é*-0`)
		return string([]rune{alphabet[random.IntN(len(alphabet))], alphabet[random.IntN(len(alphabet))]})
	}
	for range 100 {
		want, yaml := make(map[string]Group), "groups:\n"
		var lines []string
		for range 1 + random.IntN(5) {
			name, password, port, ms := word(), word(), 1+random.IntN(65535), 1+random.Int64N(maxDuration.Milliseconds())
			if _, taken := want[name]; taken {
				continue
			}
			wait, quoted := time.Duration(ms)*time.Millisecond, directive.Quote(name)
			want[name] = Group{Login: model.Credentials{Password: model.Secret(password)}, Settings: model.Settings{
				Name: name, Primary: loopback(uint16(port)), Quorum: 2, DownAfter: wait, CrashDownAfter: wait, FailoverTimeout: 3 * time.Minute, ParallelSyncs: 1,
			}}
			lines = append(lines, fmt.Sprintf("SENTINEL Monitor %s 127.0.0.1 %d 2", quoted, port),
				fmt.Sprintf("\tsentinel down-after-milliseconds %s %d", quoted, ms), "sentinel auth-pass "+quoted+" "+directive.Quote(password))
			yaml += fmt.Sprintf("- {name: %q, host: 127.0.0.1, port: %d, quorum: 2, down-after-milliseconds: %d, auth-pass: %q}\n", name, port, ms, password)
		}
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		for text, asYAML := range map[string]bool{strings.Join(lines, "\r\n"): false, yaml: true} {
			d, err := buildText(text, asYAML)
			if err != nil {
				t.Fatalf("%s\n%v", text, err)
			}
			got := make(map[string]Group)
			for _, group := range d.Groups {
				got[group.Name] = group
			}
			same(t, got, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(monitorLine+"user default on >a &* +@all\nbind * -::1\nsentinel known-sentinel g ::1 1 "+peerID, false)
	f.Add("bind: [a]\ngroups:\n- &g {name: g, host: '::1', port: 1, quorum: 1}\n- <<: *g\n  name: h\n  known-replica: ['::1 2']", true)
	f.Fuzz(func(t *testing.T, text string, asYAML bool) {
		d, err := buildText(text, asYAML)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("the error %q names no place", err)
			}
			return
		}
		for i, g := range d.Groups {
			hello := model.Hello{From: model.Voter{ID: ownID, Addr: loopback(1)}, Group: g.Name, Primary: g.Primary}
			parsed, err := model.ParseHello(hello.String())
			if err != nil || parsed != hello || d.Seed.Groups[i].Name != g.Name || min(g.Quorum, g.ParallelSyncs) < 1 ||
				100*min(g.DownAfter, g.CrashDownAfter, g.FailoverTimeout) <= 0 {
				t.Fatalf("accepted the group %+v (%v)", g, err)
			}
		}
	})
}
