package differential

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/testbed"
)

const (
	// Data is compared after each round, before later commands overwrite a difference.
	roundsPerSeed = 10
	stepsPerRound = 60
	// The two primaries read their clocks at different moments.
	clockToleranceMillis = int64(testbed.Patience / time.Millisecond)
)

// call is a whole command, and the way to compare its replies.
type call struct {
	args    []string
	compare comparison
}

func exactly(args ...string) call { return call{args: args} }

// run sends the same commands to the subject and to the reference, which is Redis.
type run struct {
	subject, reference *side
	generators         []generator
	dice               *dice
	history            []string
}

// play runs one seed from empty databases, and returns the first difference.
func (r *run) play(seed uint64) error {
	r.dice, r.history = &dice{Rand: rand.New(rand.NewPCG(seed, 0))}, nil
	for _, s := range []*side{r.subject, r.reference} {
		s.client.pipeline(words("DISCARD"), words("UNWATCH"), words("SELECT", "0"), words("FLUSHALL"),
			words("SCRIPT", "FLUSH"), words("FUNCTION", "FLUSH"))
		s.notifications()
	}
	for range roundsPerSeed {
		if err := r.populate(); err != nil {
			return err
		}
		for range stepsPerRound {
			if err := r.step(); err != nil {
				return err
			}
		}
		if err := r.compareData(); err != nil {
			return err
		}
	}
	return nil
}

// populate keeps keys of every type around, whichever generators are in use.
func (r *run) populate() error {
	d := r.dice
	pairs := func(first func() string) []string {
		return d.repeat(1, 6, func() []string { return words(first(), d.member()) })
	}
	if err := r.sendAll(populateStream(d)...); err != nil {
		return err
	}
	return r.sendAll(
		exactly("SET", d.key(store.String), d.value()),
		exactly(join(words("RPUSH", d.key(store.List)), d.members(1, 6))...),
		exactly(join(words("SADD", d.key(store.Set)), d.members(1, 6))...),
		exactly(join(words("HSET", d.key(store.Hash)), pairs(d.member))...),
		exactly(join(words("ZADD", d.key(store.SortedSet)), pairs(func() string { return d.between(-3, 3) }))...),
		exactly("PEXPIREAT", d.anyKey(), "4"+d.between(100_000, 999_999)+"000000"),
	)
}

func (r *run) step() error {
	switch r.dice.IntN(20) {
	case 0, 1:
		return r.transaction()
	case 2:
		return r.sendOnExpiredKey(r.generate(false))
	default:
		return r.send(r.generate(true))
	}
}

func (r *run) generate(mayFollowUp bool) call {
	for {
		g := r.generators[r.dice.IntN(len(r.generators))]
		if !r.dice.oneIn(max(g.rarity, 1)) || g.compare.followsUp && !mayFollowUp {
			continue
		}
		if args := join(words(r.dice.word(g.name)), r.dice.spoil(g.args(r.dice))); !isExempt(args) {
			return call{args, g.compare}
		}
	}
}

func (r *run) sendAll(calls ...call) error {
	for _, c := range calls {
		if err := r.send(c); err != nil {
			return err
		}
	}
	return nil
}

// send compares the replies to a command, and the notifications that it caused.
func (r *run) send(c call) error {
	x := r.exchange(c.args)
	r.subject.sendMarker()
	r.reference.sendMarker()
	got, want := r.subject.untilMarker(), r.reference.untilMarker()
	if !c.compare.accepts(x) {
		return replyDifference(x)
	}
	if !slices.EqualFunc(got, want, value.equal) {
		return fmt.Errorf("the notifications of %q differ\n   got %s\n  want %s", c.args, describeEvents(got), describeEvents(want))
	}
	if c.compare.followsUp {
		r.subject.notifications()
		r.reference.notifications()
	}
	return nil
}

func (r *run) exchange(args []string) exchange {
	r.history = append(r.history, fmt.Sprintf("%.80q", args))
	x := exchange{args: args, subject: r.subject.client, reference: r.reference.client}
	x.subject.send(args)
	x.reference.send(args)
	x.got, x.want = x.subject.receive(), x.reference.receive()
	r.history[len(r.history)-1] += fmt.Sprintf(" -> %.120s", x.want)
	return x
}

func replyDifference(x exchange) error {
	return fmt.Errorf("the replies to %q differ\n   got %s\n  want %s", x.args, x.got, x.want)
}

func describeEvents(messages []value) (events []string) {
	for _, message := range messages {
		texts := message.leaves()
		events = append(events, fmt.Sprintf("%c%q", message.kind, texts[min(2, len(texts)):]))
	}
	return events
}

// sendOnExpiredKey lets the time of an argument's key run out, unnoticed, just before the command.
func (r *run) sendOnExpiredKey(c call) error {
	if len(c.args) < 2 || strings.EqualFold(c.args[0], "select") || strings.EqualFold(c.args[0], "swapdb") {
		return r.send(c) // The key would be out of reach afterwards.
	}
	key := c.args[1+r.dice.IntN(min(2, len(c.args)-1))]
	if err := r.send(exactly("PEXPIRE", key, "1")); err != nil {
		return err
	}
	<-time.After(3 * time.Millisecond) // The servers share this clock.
	return r.sendAll(c, exactly("EXISTS", key))
}

// transaction also shows whether a command disturbs a WATCH exactly when it does in Redis.
func (r *run) transaction() error {
	d := r.dice
	var calls, queued []call
	if d.oneIn(2) {
		between := r.generate(false)
		watched := join(words(d.anyKey()), between.args[1:min(len(between.args), 1+d.IntN(3))])
		calls = append(calls, exactly(join(words("WATCH"), watched)...), between)
	}
	calls = append(calls, exactly("MULTI"))
	d.queued = true
	for range d.IntN(5) {
		c := r.generate(false)
		calls, queued = append(calls, exactly(c.args...)), append(queued, c)
	}
	d.queued = false
	if d.oneIn(10) {
		return r.sendAll(append(calls, exactly("DISCARD"))...)
	}
	return r.sendAll(append(calls, call{words("EXEC"), eachOf(queued)})...)
}

func eachOf(queued []call) comparison {
	return comparison{agree: func(x exchange) bool {
		if !x.got.sameHeader(x.want) {
			return false
		}
		for i := range x.want.items {
			if !queued[i].compare.accepts(exchange{args: queued[i].args, got: x.got.items[i], want: x.want.items[i]}) {
				return false
			}
		}
		return true
	}}
}

func (r *run) compareData() error {
	got, subjectErr := r.subject.replicatedData()
	want, referenceErr := r.reference.replicatedData()
	if err := cmp.Or(subjectErr, referenceErr); err != nil {
		return err
	}
	if err := got.differsFrom(want, clockToleranceMillis); err != nil {
		return fmt.Errorf("the primaries differ in %w", err)
	}
	return nil
}

func (r *run) logHistory(t *testing.T, seed uint64) {
	t.Helper()
	last := r.history[max(0, len(r.history)-*historyFlag):]
	t.Logf("repeat with -seed %d -seeds 1; the last commands, with Redis's replies:\n%s", seed, strings.Join(last, "\n"))
}
