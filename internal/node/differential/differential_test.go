package differential

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/testbed"
)

var (
	seedFlag    = flag.Uint64("seed", 1, "the first seed")
	seedsFlag   = flag.Uint64("seeds", 4, "how many seeds to run in each protocol")
	onlyFlag    = flag.String("only", "", "the families or commands to send, between commas (default all)")
	historyFlag = flag.Int("history", 20, "how many commands a failure shows")
	subjectFlag = flag.String("subject", string(testbed.PicketNode), "the kind of server to compare with Redis")
)

func selectGenerators(only string) (selected []generator) {
	all, names := families(), strings.Split(only, ",")
	for _, family := range slices.Sorted(maps.Keys(all)) {
		for _, g := range all[family] {
			if only == "" || slices.Contains(names, family) || slices.Contains(names, g.name) {
				selected = append(selected, g)
			}
		}
	}
	return selected
}

func TestNodeAgreesWithRedis(t *testing.T) {
	subject, generators := testbed.Kind(*subjectFlag), selectGenerators(*onlyFlag)
	if !slices.ContainsFunc(generators, func(g generator) bool { return !g.compare.followsUp }) {
		t.Fatalf("-only %s selects no command that can run in a transaction", *onlyFlag)
	}
	for _, protocol := range []resp.Protocol{resp.RESP2, resp.RESP3} {
		t.Run(fmt.Sprintf("RESP%d", protocol), func(t *testing.T) {
			t.Parallel()
			r := &run{
				subject:    startSide(t, protocol, subject, testbed.Redis, subject),
				reference:  startSide(t, protocol, testbed.Redis, subject),
				generators: generators,
			}
			var seed uint64
			defer func() {
				if t.Failed() {
					r.logHistory(t, seed)
				}
			}()
			for i := range *seedsFlag {
				seed = *seedFlag + i
				if err := r.play(seed); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
			}
		})
	}
}

func TestEveryCommandOnKeysHasAGenerator(t *testing.T) {
	generators := selectGenerators("")
	for _, c := range command.NewTable().All() {
		name, _, _ := strings.Cut(c.Name, "|")
		if c.Keys != (command.Keys{}) && !slices.ContainsFunc(generators, func(g generator) bool { return g.name == name }) {
			t.Errorf("%s has no generator", c.Name)
		}
	}
}
