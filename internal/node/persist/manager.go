package persist

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/node/settings"
	"github.com/picket-ha/picket/internal/node/store"
)

// Host is the server whose data is kept.
type Host interface {
	// Locker is the server's one mutex. Every other method is called with it held.
	sync.Locker
	Settings() *settings.Settings
	Keyspace() *store.Keyspace
	// Changes counts writes for the save rules. It only grows.
	Changes() int64
	// Aux is the replication state at this instant, which each snapshot stores.
	Aux() map[string]string
	// Note describes the AOF batch that is being cut at this instant, in at
	// most 900 printable ASCII characters. It may be empty.
	Note() string
	// Install puts a loaded keyspace in the place of the current one. Every
	// load starts with it, with an empty keyspace if there is no RDB part.
	Install(ks *store.Keyspace, aux map[string]string, aofBase bool)
	// Replay runs one AOF command, which may be SELECT but is never MULTI or
	// EXEC. The arguments are valid only during the call.
	Replay(args [][]byte) error
	// Replayed says that the commands since its last call formed a batch with
	// this note, or that they had none.
	Replayed(note string)
	// Logged says that Manager.Logged, Synced or Refusal may have changed. It
	// may come from within any method of the Manager but Append.
	Logged()
	// Flushed says how long a batch took to write and, if synced is set, to sync.
	Flushed(took time.Duration, synced bool)
}

// Sequence numbers the units given to Append, from 1.
type Sequence uint64

// replyError is the text of an error reply, with its code.
type replyError string

func (e replyError) Error() string { return string(e) }

const (
	errLoading    replyError = "LOADING Redis is loading the dataset in memory"
	errSaveFailed replyError = "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to " +
		"persist to disk. Commands that may modify the data set are disabled, because this instance is configured " +
		"to report errors during writes if RDB snapshotting fails (stop-writes-on-bgsave-error option). " +
		"Please check the Redis logs for details about the RDB error."
	errBehind replyError = "MISCONF Errors writing to the AOF file: the disk is too far behind"
)

var (
	errClosed     = errors.New("the node is stopping")
	errNoSnapshot = errors.New("too many snapshots are running; try again when a replica has its full copy")
)

// maxBacklog is how many unwritten bytes make the node refuse writes. It is
// above the largest value, so that one write alone does not reach it.
const maxBacklog = 1 << 30

// Manager owns a node's files. The host's lock guards its fields.
type Manager struct {
	host       Host
	logger     *zap.Logger
	disk       disk
	maxBacklog int64
	goroutines sync.WaitGroup
	// publishing orders the renames that make a snapshot or a manifest current.
	publishing sync.Mutex
	// ready is set from the end of Load until Close.
	ready bool

	logging bool
	// journal is nil while the AOF is off, or waits for a base to be started.
	journal                  *journal
	appended, logged, synced Sequence
	// baseErr is why the AOF is unusable until a new base is in place.
	baseErr error
	// logFailure is the reply for baseErr or for a failed write.
	logFailure error
	lastSync   time.Time

	saves    saveState
	rewrites rewriteState
}

// New returns a Manager that does nothing until Load.
func New(host Host, logger *zap.Logger) *Manager {
	return &Manager{
		host: host, logger: logger, disk: systemDisk{}, maxBacklog: maxBacklog,
		saves: saveState{succeeded: time.Now()},
	}
}

// Close abandons background work, writes what is pending, and waits for every
// goroutine. It is called without the lock.
func (m *Manager) Close() {
	m.host.Lock()
	m.ready = false
	m.abandonSave()
	m.retireJournal()
	m.baseErr = errClosed
	m.host.Unlock()
	m.goroutines.Wait()
}

// Refusal is the reply to a write while writes must be refused, or nil.
func (m *Manager) Refusal() error {
	if m.logFailure != nil {
		return m.logFailure
	}
	if m.journal != nil && m.journal.backlog() > m.maxBacklog {
		return errBehind
	}
	if m.saves.failed {
		if s := m.host.Settings(); s.StopWritesOnSaveError && len(s.SaveRules) > 0 {
			return errSaveFailed
		}
	}
	return nil
}

// LogFailed reports whether Logged is stuck until the AOF can be written again.
// Under any other Refusal it still advances.
func (m *Manager) LogFailed() bool { return m.logFailure != nil }

// Tick starts the saves, rewrites, syncs and retries that are due. Call it ten times a second.
func (m *Manager) Tick(now time.Time) {
	if !m.ready {
		return
	}
	m.tickJournal(now)
	m.tickRewrite(now)
	m.tickSave(now)
}

// Reconfigured applies the host's current settings.
func (m *Manager) Reconfigured() {
	if !m.ready {
		return
	}
	on := m.host.Settings().AppendOnly
	switch {
	case on && (!m.logging || m.journal == nil || m.journal.folder != m.folder()):
		m.logging = true
		m.restartJournal()
	case !on && m.logging:
		m.retireJournal()
		m.logging, m.baseErr, m.rewrites.scheduled = false, nil, false
	}
	m.publish()
}

// Replaced says that the whole dataset is new. The files keep the old one
// until a snapshot of the new one is complete.
func (m *Manager) Replaced() {
	if !m.ready {
		return
	}
	m.abandonSave()
	m.saves.stale = true
	if m.logging {
		m.restartJournal()
	}
	m.publish()
}

// Finish prepares for shutdown: it abandons background work, makes the AOF
// complete and durable, and saves the RDB if asked. The Manager stays usable.
// Before Load has succeeded it writes nothing, as the files hold more than memory.
func (m *Manager) Finish(save bool) error {
	if !m.ready {
		return nil
	}
	m.abandonSave()
	err := m.settleJournal()
	if err != nil {
		err = fmt.Errorf("finish the AOF: %w", err)
	}
	if save {
		err = errors.Join(err, m.saveNow())
	}
	return err
}

// FinishLog is Finish for when memory holds writes that must not be saved. It fails if the AOF needs a new base.
func (m *Manager) FinishLog() error {
	if !m.ready {
		return nil
	}
	m.abandonSave()
	if m.abandonRewrite(); !m.logging {
		return nil
	}
	defer m.publish()
	if m.journal == nil || !m.journal.status().based {
		return errors.New("the AOF has no base")
	}
	m.cutBatch()
	return m.journal.flush(true)
}

// snapshotJob is a snapshot on its way to a file.
type snapshotJob struct {
	ctx      context.Context
	abandon  context.CancelFunc
	snapshot *store.Snapshot
	aux      map[string]string
	started  time.Time
}

func (m *Manager) takeSnapshot(aofBase string) (snapshotJob, error) {
	snapshot, ok := m.host.Keyspace().Snapshot()
	if !ok {
		return snapshotJob{}, errNoSnapshot
	}
	aux := map[string]string{"aof-base": aofBase}
	maps.Copy(aux, m.host.Aux())
	ctx, abandon := context.WithCancel(context.Background())
	return snapshotJob{ctx: ctx, abandon: abandon, snapshot: snapshot, aux: aux, started: time.Now()}, nil
}

// discard closes a snapshot that will not be written.
func (j snapshotJob) discard(lock sync.Locker) {
	for done := false; !done; {
		lock.Lock()
		done = j.snapshot.Close()
		lock.Unlock()
	}
}

// alreadyHeld stands for the host's lock in work that keeps it throughout.
type alreadyHeld struct{}

func (alreadyHeld) Lock()   {}
func (alreadyHeld) Unlock() {}
