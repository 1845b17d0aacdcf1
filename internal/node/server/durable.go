package server

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/command"
	"github.com/picket-ha/picket/internal/node/member"
	"github.com/picket-ha/picket/internal/node/memberfile"
	"github.com/picket-ha/picket/internal/node/persist"
	"github.com/picket-ha/picket/internal/node/settings"
)

const (
	auxLedger = "picket-ledger"
	saveRetry = time.Second
	clockLag  = time.Millisecond
	// ungated is the safe offset of a node whose replies wait for no commit.
	ungated model.Offset = math.MaxInt64
)

// durable drives the rules of majority durability. The server has none in async mode, or while it loads.
type durable struct {
	*member.Member
	syncsEveryWrite bool
	// now is a reading of the lease clock, taken when the server's own showed readAt. On a primary it may lag.
	now    model.Time
	readAt time.Duration
	// batchStart is the offset at which the lock was taken, after the requests that are about to run had arrived.
	batchStart model.Offset
	// entry is the ledger that the next bytes fed to the history end with.
	entry *model.Ledger
	// unsynced has the positions that the AOF has yet to make safe, and noted the last offset put there.
	unsynced []syncPoint
	noted    model.Offset

	committedMore bool
	saveFailedAt  time.Time
	drain         *drain
	// graceUntil is when the grace after a planned handover ends, or zero.
	graceUntil time.Time
	// claimedAt is when a member of some group last took this node for its primary.
	claimedAt time.Time
}

type syncPoint struct {
	sequence persist.Sequence
	position model.Position
}

// stored is what the files say about the node's group, gathered while it starts.
type stored struct {
	path    string
	record  member.Record
	ledger  model.Ledger
	fromAOF bool
}

// readRecord comes before anything else is opened.
func (s *Server) readRecord() (err error) {
	s.stored.path = filepath.Join(s.settings.Dir, s.settings.DBFilename+".member")
	if s.stored.record, err = memberfile.Load(s.stored.path); err != nil {
		return err
	}
	if group := s.stored.record.Group; group != "" && s.settings.Durability != settings.Majority {
		return fmt.Errorf("%s makes this node a member of group %s, but its config says durability async; "+
			"set durability majority, or delete that file to leave the group", s.stored.path, group)
	}
	return nil
}

func (s *Server) startMember(record member.Record, ledger model.Ledger) {
	if record.Node == "" {
		record.Node = randomToken[model.NodeID]()
	}
	if record.Keeps == member.KeepsBySyncing && !s.stored.fromAOF {
		record.Keeps = member.KeepsNothing
	}
	d := &durable{now: bootClock(), noted: s.history.Offset(), syncsEveryWrite: s.settings.AppendOnly && s.settings.AppendFsync == settings.FsyncAlways}
	config := member.Config{Run: model.RunID(s.runID), GroupSize: s.settings.GroupSize, SyncsEveryWrite: d.syncsEveryWrite}
	d.Member = member.Start(d.now, config, record, ledger, s.history.Offset())
	s.durable = d
	status := d.Status(d.now)
	s.logger.Info("majority durability is on", zap.String("node", string(status.Node)), zap.String("group", string(status.Group)))
	if status.Group != "" && !status.Intact {
		s.logger.Warn("this node may lack writes that it acknowledged, so it does not count in an election until it has caught up",
			zap.Stringer("position", status.Position), zap.Stringer("recorded", record.Floor))
	}
}

// inGroup reports whether the node has founded or joined a group, and so obeys only the protocol.
func (s *Server) inGroup() bool { return s.durable != nil && s.durable.Group() != "" }

func (s *Server) leading() bool { return s.durable != nil && s.durable.State() == member.Leading }

// stepMember does what the rules ask for after any change. It runs each time that the lock is released.
func (s *Server) stepMember() {
	d := s.durable
	_ = s.saveRecord() // The rules hold everything back that depends on it.
	s.appendDue()
	if u := s.upstream; u != nil && u.joined && u.client != nil && d.Status(d.now).Held.Offset != u.acked {
		s.acknowledge(u)
	}
	if d.committedMore {
		d.committedMore = false
		s.release()
	}
	if d.drain != nil {
		s.advanceDrain()
	}
}

func (s *Server) appendDue() {
	d := s.durable
	for ledger, due := d.Due(d.now); due; ledger, due = d.Due(d.now) {
		if !slices.Equal(ledger.Members, d.Ledger().Members) {
			s.logger.Info("the group's members change", zap.Stringer("ledger", ledger))
		}
		// Stock replicas take it for the PING that it is.
		d.entry = &ledger
		s.feed(appendWords(nil, "PING", ledger.String()))
	}
	if committed := d.Committed(); s.leading() && committed != s.output.safe.offset {
		s.output.safe.offset, d.committedMore = committed, true
	}
}

// reveal returns the offset that must be committed before a reply that shows data may leave.
func (s *Server) reveal() model.Offset {
	if !s.leading() {
		return 0
	}
	// A byte that is younger than the request proves as much as a lease, once it is committed.
	if d := s.durable; d.batchStart == s.history.Offset() {
		d.now, d.readAt = bootClock(), s.elapsed
		d.Reveal(d.now)
	}
	s.appendDue()
	return s.history.Offset()
}

// beginDurableBatch spares a primary's writes the system call for the lease clock.
// An early time only shortens a lease and lengthens a fence's wait; reveal reads the true one.
func (s *Server) beginDurableBatch() {
	d := s.durable
	if d.batchStart = s.history.Offset(); !s.leading() || s.elapsed-d.readAt > clockLag {
		d.now, d.readAt = bootClock(), s.elapsed
	}
}

// noteProgress has the AOF record the node's position, even if no write moved it.
func (s *Server) noteProgress() {
	if d := s.durable; d.syncsEveryWrite && d.noted != s.history.Offset() && s.lifetime.Err() == nil {
		d.noted = s.history.Offset()
		d.unsynced = append(d.unsynced, syncPoint{s.disk.Append(nil, 0, 0), d.Position()})
	}
}

func (d *durable) synced(through persist.Sequence) {
	count := 0
	for count < len(d.unsynced) && d.unsynced[count].sequence <= through {
		count++
	}
	if count > 0 {
		d.Synced(d.now, d.unsynced[count-1].position)
		d.unsynced = slices.Delete(d.unsynced, 0, count)
	}
}

// saveRecord keeps the lock while it waits for the disk. It happens a few times per failover.
func (s *Server) saveRecord() error {
	d := s.durable
	record, unsaved := d.Unsaved()
	if !unsaved {
		return nil
	}
	if s.now.Sub(d.saveFailedAt) < saveRetry {
		return errors.New("this node cannot save its state")
	}
	if err := memberfile.Save(s.stored.path, record); err != nil {
		if d.saveFailedAt.IsZero() {
			s.logger.Error("this node takes no part in its group until it can save its state", zap.Error(err))
		}
		d.saveFailedAt = s.now
		return err
	}
	d.saveFailedAt = time.Time{}
	d.Saved(d.now)
	return nil
}

// durableRefusal returns why a command on data may not run.
func (s *Server) durableRefusal(c *client, flags command.Flags) error {
	err := s.durable.Refusal(s.durable.now)
	if c.misled {
		c.corrected, err = true, errHandedOver
	}
	switch {
	case err == nil:
		return nil
	case s.upstream == nil:
		return command.Error("NOREPLICAS " + err.Error())
	case flags&command.Write != 0:
		return errReadOnly
	default:
		return command.Error("MASTERDOWN " + err.Error())
	}
}

func (s *Server) tickDurable() {
	if err := s.durable.Refusal(s.durable.now); errors.Is(err, member.ErrStalled) {
		s.abandonHeld(err.Error())
	}
	s.endGrace()
}

// stopMember follows the last save.
func (s *Server) stopMember(saved bool) {
	s.durable.Stop(saved)
	s.durable.saveFailedAt = time.Time{}
	_ = s.saveRecord()
}

// changeDurability applies a CONFIG SET, or returns why it may not be applied.
func (s *Server) changeDurability(next *settings.Settings) error {
	old, d := s.settings, s.durable
	switch {
	case d != nil && next.Durability == settings.Majority:
		if next.AppendOnly != old.AppendOnly || next.AppendFsync != old.AppendFsync || next.GroupSize != old.GroupSize ||
			next.Dir != old.Dir || next.DBFilename != old.DBFilename {
			return command.Error("ERR under majority durability, changing appendonly, appendfsync, dir, dbfilename or durability-group-size takes a restart")
		}
		return nil
	case d == nil && next.Durability != settings.Majority:
		return nil
	case d != nil && s.leading() && d.Followers() > 0:
		return command.Error("ERR other members still follow this primary; set durability async on them first")
	case d != nil:
		if err := os.Remove(s.stored.path); err != nil && !errors.Is(err, os.ErrNotExist) {
			return command.Error("ERR cannot leave the group: " + err.Error())
		}
		s.endDrain()
		s.durable, s.output.safe.offset = nil, ungated
		s.release()
		s.logger.Warn("majority durability is off")
	default:
		s.useSettings(next)
		s.startMember(member.Record{}, model.Ledger{})
	}
	if s.upstream != nil {
		s.follow(s.upstream.addr)
	}
	// Supervisors probe a node at once when its hello channel breaks.
	for c := range s.topics.subscribers[byChannel][model.HelloChannel] {
		s.dismiss(c)
	}
	return nil
}

func (s *Server) durabilityInfo(r *report) {
	if s.settings.Durability != settings.Majority {
		r.text("durability", "async")
		return
	}
	r.text("durability", "majority")
	d := s.durable
	if d == nil {
		r.count("durability_members", 0)
		return
	}
	r.count("durability_members", d.CommittedMembers())
	r.number("durability_committed_offset", int64(d.Committed()))
	for _, field := range d.Status(d.now).Fields() {
		r.text(field[0], field[1])
	}
}

func randomToken[T ~string]() T {
	var raw [8]byte
	_, _ = rand.Read(raw[:]) // It never fails.
	return model.Token[T](binary.BigEndian.Uint64(raw[:]))
}

func bootClock() model.Time {
	var reading unix.Timespec
	_ = unix.ClockGettime(leaseClock, &reading) // It fails only for a clock that does not exist.
	return model.Time(reading.Nano())
}
