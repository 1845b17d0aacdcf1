package supervisor

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/config"
	"github.com/picket-ha/picket/internal/fleet"
	"github.com/picket-ha/picket/internal/gossip"
	"github.com/picket-ha/picket/internal/model"
)

const (
	// offerPeriod is how soon a lost message is made up for.
	offerPeriod = time.Second
	// maxWitnesses bounds the supervisors whose progress is kept for receipts.
	maxWitnesses = 1024
)

var (
	errNoGossip = errors.New("gossip is off on this supervisor, so it shares no changes; " +
		"it needs a free gossip-port, and with a password, an ACL or TLS also a gossip-key")
	errGuarded   = errors.New("this supervisor does not let everyone change groups, so it shares changes only with a gossip-key")
	errUnsecured = errors.New("a password is shared only with a gossip-key, which encrypts it; give every supervisor the same one")
)

// sharing keeps the shared group definitions, and exchanges them with the other supervisors. It implements api.Fleet.
type sharing struct {
	*controls
	author model.Author
	// held is on disk. Only the loop replaces it, during a change's turn.
	held atomic.Pointer[heldSet]
	// changed prompts an offer ahead of its time.
	changed chan struct{}
	// encrypted and portIsOpen are set before the port is served.
	encrypted  bool
	portIsOpen func() bool

	mu sync.Mutex
	// witnessed is what each other supervisor is known to have seen.
	witnessed map[model.SupervisorID][]model.Stamp
	// problems says, by group, what this supervisor could not apply of the last change.
	problems map[string]string
	// setback is why the last update could not be taken, if it could not.
	setback string
}

// heldSet keeps what would otherwise take a pass over all groups for each message.
type heldSet struct {
	fleet.Set
	digest      fleet.Digest
	hasPassword bool
}

func hold(set fleet.Set) *heldSet {
	return &heldSet{Set: set, digest: set.Digest(), hasPassword: config.HoldsPassword(set.Changes)}
}

func newSharing(c *controls, saved model.Shared) *sharing {
	s := &sharing{
		controls: c, author: model.Author(rand.Uint64()), changed: make(chan struct{}, 1), encrypted: c.loop.config.Load().Gossip.Key != nil,
		witnessed: map[model.SupervisorID][]model.Stamp{}, problems: map[string]string{},
	}
	s.held.Store(hold(fleet.Set{Shared: saved, Bounds: fleet.DefaultBounds()}))
	return s
}

// obstacle says why a set can be neither sent nor taken. Without a key anyone
// can gossip, so that must do nothing which the port would refuse to anyone.
func (s *sharing) obstacle(set *heldSet) error {
	switch {
	case s.loop.Identity().GossipPort == 0:
		return errNoGossip
	case s.encrypted:
		return nil
	case !s.portIsOpen():
		return errGuarded
	case set.hasPassword:
		return errUnsecured
	}
	return nil
}

// exchange runs until ctx ends. A supervisor that has never had a change sends nothing unasked.
func (s *sharing) exchange(ctx context.Context, members *gossip.Gossip) {
	ticker := time.NewTicker(offerPeriod)
	defer ticker.Stop()
	notes, parcels := members.Letters()
	for {
		select {
		case <-ctx.Done():
			return
		case letter := <-notes:
			s.read(ctx, members, letter)
			continue
		case letter := <-parcels:
			s.read(ctx, members, letter)
			continue
		case <-ticker.C:
		case <-s.changed:
		}
		if held := s.held.Load(); len(held.Seen) > 0 && s.admits(held) {
			members.SendToAll(fleet.Message{Kind: fleet.Offer, Digest: held.digest}.Encode())
		}
	}
}

func (s *sharing) admits(held *heldSet) bool {
	err := s.obstacle(held)
	if err != nil {
		s.noteSetback(err)
	}
	return err == nil
}

func (s *sharing) read(ctx context.Context, members *gossip.Gossip, letter gossip.Letter) {
	held := s.held.Load()
	if !s.admits(held) {
		return
	}
	message, err := fleet.Decode(letter.Body)
	switch {
	case err != nil:
		s.loop.logger.Debug("ignored a gossip message", zap.Error(err))
	case message.Kind == fleet.Tell:
		if err := s.take(ctx, message.Update); ctx.Err() == nil {
			s.noteSetback(err)
		}
	case message.Digest == held.digest:
		s.witness(letter.From, held.Seen)
	case message.Kind == fleet.Offer:
		members.Send(letter.From, fleet.Message{Kind: fleet.Ask, Digest: held.digest, Seen: held.Seen}.Encode())
	default:
		s.witness(letter.From, message.Seen)
		if update, needed := held.Answer(message.Seen, message.Digest, s.running()); needed {
			members.Send(letter.From, fleet.Message{Kind: fleet.Tell, Update: update}.Encode())
		}
	}
}

// noteSetback logs each cause once, as a refused update comes again every second.
func (s *sharing) noteSetback(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil:
		s.setback = ""
	case plainly(err) != s.setback:
		s.setback = plainly(err)
		s.loop.logger.Warn("changes to groups are not being shared", zap.String("reason", s.setback))
	}
}

func (s *sharing) witness(id model.SupervisorID, seen []model.Stamp) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.witnessed) == maxWitnesses {
		clear(s.witnessed) // The live ones are back with their next offer.
	}
	s.witnessed[id] = seen
}

func (s *sharing) Receipt(group string, stamp model.Stamp) model.Receipt {
	held := s.held.Load()
	receipt := model.Receipt{ID: s.loop.Identity().ID, Heard: fleet.Covers(held.Seen, stamp)}
	obstacle := s.obstacle(held)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case receipt.Heard:
		receipt.Problem = s.problems[group]
	case obstacle != nil:
		receipt.Problem = obstacle.Error()
	default:
		receipt.Problem = s.setback
	}
	for id, seen := range s.witnessed {
		if fleet.Covers(seen, stamp) {
			receipt.HeardBy = append(receipt.HeardBy, id)
		}
	}
	slices.Sort(receipt.HeardBy)
	return receipt
}
