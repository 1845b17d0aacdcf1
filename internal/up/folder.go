package up

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/statefile"
)

const (
	firstSupervisorPort = 26379
	// lockPatience lets the children of a killed run finish, as they hold the lock too.
	lockPatience = time.Second
	pollInterval = 25 * time.Millisecond
)

const nodeConfig = `# Written once by "picket up", which gives port, bind, dir, durability and the role as flags.
# These two let the group start again by itself after every node has crashed.
appendonly yes
appendfsync always
`

const supervisorConfig = `# Written anew by each "picket up".
port %[1]d
bind %[2]s
sentinel %[5]s %[3]s %[2]s %[4]d 2
sentinel down-after-milliseconds %[3]s 1000
sentinel crash-down-after-milliseconds %[3]s 100
sentinel failover-timeout %[3]s 10000
`

// layout is what one run leaves for the next, beside the children's own files.
type layout struct {
	NodePorts       Ports `json:"node_ports"`
	SupervisorPorts Ports `json:"supervisor_ports"`
	// Primary indexes NodePorts. The supervisors' state, if there is any, is newer.
	Primary int `json:"primary"`
	// Moving is set from when the old ports start to be forgotten until they all are.
	Moving bool `json:"moving,omitempty"`
}

// folder holds a group's files, and is locked while it is open.
type folder struct {
	dir  string
	lock *os.File
}

func nodeName(i int) string       { return fmt.Sprintf("node-%d", i+1) }
func supervisorName(i int) string { return fmt.Sprintf("supervisor-%d", i+1) }

func (f *folder) path(parts ...string) string { return filepath.Join(f.dir, filepath.Join(parts...)) }
func (f *folder) nodeConfig(i int) string     { return f.path(nodeName(i), "node.conf") }
func (f *folder) stateFile(i int) string      { return f.supervisorConfig(i) + ".state" }
func (f *folder) supervisorConfig(i int) string {
	return f.path(supervisorName(i), "sentinel.conf")
}

func defaultDir(name string) (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, name), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", name), err
}

func openFolder(dir, defaultName string) (_ *folder, err error) {
	f := &folder{dir: dir}
	if dir == "" {
		f.dir, err = defaultDir(defaultName)
	}
	if err == nil {
		f.dir, err = filepath.Abs(f.dir)
	}
	if err == nil {
		err = os.MkdirAll(f.dir, 0o700)
	}
	if err == nil {
		f.lock, err = os.OpenFile(f.path("up.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("%w. Choose a folder for the data with --dir", err)
	}
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(pollInterval) {
		if err = unix.Flock(int(f.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return f, nil
		}
		if time.Now().After(deadline) {
			break
		}
	}
	f.close()
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, fmt.Errorf(`another "picket up" is using %s. Stop it, or give this one its own --dir and --supervisor-ports`, f.dir)
	}
	return nil, fmt.Errorf("locking %s: %w", f.dir, err)
}

func (f *folder) has(name string) bool {
	_, err := os.Stat(f.path(name))
	return err == nil
}

func (f *folder) close() { _ = f.lock.Close() }

// load returns the last run's layout, or a first one. No supervisor may be running.
func (f *folder) load() (layout, error) {
	var l layout
	text, err := os.ReadFile(f.path("up.json"))
	if errors.Is(err, fs.ErrNotExist) {
		for i := range uint16(size) {
			l.NodePorts[i], l.SupervisorPorts[i] = firstNodePort+i, firstSupervisorPort+i
		}
		return l, nil
	}
	if err != nil {
		return layout{}, err
	}
	if json.Unmarshal(text, &l) != nil || !l.NodePorts.valid() || !l.SupervisorPorts.valid() || l.Primary < 0 || l.Primary >= size {
		return layout{}, fmt.Errorf("%s is damaged: it needs three node_ports, three supervisor_ports and a primary from 0 to 2", f.path("up.json"))
	}
	l.Primary, err = f.savedPrimary(l)
	return l, err
}

// savedPrimary is the node that the supervisors chose last. None may be running.
func (f *folder) savedPrimary(l layout) (int, error) {
	var newest model.Epoch
	for i := range size {
		file, err := statefile.Open(f.stateFile(i))
		if err != nil {
			return l.Primary, err
		}
		state, _, err := file.Load()
		if err := errors.Join(err, file.Close()); err != nil {
			return l.Primary, err
		}
		for _, group := range state.Groups {
			if node := slices.Index(l.NodePorts[:], group.Primary.Port); node >= 0 && group.ConfigEpoch > newest {
				l.Primary, newest = node, group.ConfigEpoch
			}
		}
	}
	return l.Primary, nil
}

func (f *folder) save(l layout) error { return f.saveAs("up.json", l) }

func (f *folder) saveAs(name string, layout any) error {
	text, err := json.Marshal(layout)
	if err != nil {
		return err
	}
	return renameio.WriteFile(f.path(name), append(text, '\n'), 0o600, renameio.WithTempDir(f.dir))
}

// prepare writes the files for a run with the layout next.
func (f *folder) prepare(last, next layout) error {
	if next.Moving = false; last != next {
		if err := f.forgetPorts(last); err != nil {
			return err
		}
	}
	if err := f.writeConfigs(next.SupervisorPorts, "monitor", groupName, next.NodePorts[next.Primary], size); err != nil {
		return err
	}
	return f.save(next)
}

// writeConfigs has the supervisors watch the node at a port, by a directive and under a name.
func (f *folder) writeConfigs(supervisors Ports, directive, name string, watched uint16, nodes int) error {
	for i, port := range supervisors {
		if err := writeConfig(f.supervisorConfig(i), fmt.Sprintf(supervisorConfig, port, host, name, watched, directive)); err != nil {
			return err
		}
	}
	for i := range nodes {
		if _, err := os.Stat(f.nodeConfig(i)); err == nil {
			continue
		}
		if err := writeConfig(f.nodeConfig(i), nodeConfig); err != nil {
			return err
		}
	}
	return nil
}

// forgetPorts removes what names the old ports, which may now be another program's:
// the supervisors' state and the nodes' membership. The primary has every write
// that was acknowledged, and founds the group anew.
func (f *folder) forgetPorts(last layout) error {
	members, _ := fs.Glob(os.DirFS(f.dir), "node-?/*.member") // The pattern is well formed.
	ofPrimary := func(name string) bool { return filepath.Dir(name) == nodeName(last.Primary) }
	if !last.Moving && len(members) > 0 && !slices.ContainsFunc(members, ofPrimary) {
		return fmt.Errorf("%s was the primary and has lost its files, so the others' data would be overwritten. Run once with the old ports first",
			nodeName(last.Primary))
	}
	// The primary is saved first, so that a crash here does not lose it.
	last.Moving = true
	if err := f.save(last); err != nil {
		return err
	}
	var stale []string
	for _, name := range members {
		stale = append(stale, f.path(name))
	}
	for i := range size {
		stale = append(stale, f.stateFile(i))
	}
	for _, path := range stale {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func writeConfig(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(text), 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
