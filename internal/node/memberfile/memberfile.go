// Package memberfile keeps a node's member.Record on disk, as one checksummed line:
//
//	picket-member 1 NODE GROUP EPOCH ATTEMPT KEEPS FLOOR CRC32
//
// A dash stands for an empty name. A damaged file is an error, never a fresh
// start: a node that forgot its promise under the same ID could lose writes.
package memberfile

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/picket-ha/picket/internal/atomicfile"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/node/member"
)

const (
	magic   = "picket-member"
	version = "1"
	none    = "-"
)

var keepsNames = []string{member.KeepsNothing: "nothing", member.KeepsBySyncing: "syncing", member.KeepsByShutdown: "shutdown"}

// Load returns a zero record if there is no file.
func Load(path string) (member.Record, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return member.Record{}, nil
	}
	if err != nil {
		return member.Record{}, err
	}
	record, err := decode(string(content))
	if err != nil {
		return member.Record{}, fmt.Errorf("%s: %w; if you delete it, the node joins its group again as a new member", path, err)
	}
	return record, nil
}

// Save returns once the record is on disk.
func Save(path string, record member.Record) error {
	return atomicfile.Replace(path, []byte(encode(record)), 0o600)
}

func encode(r member.Record) string {
	body := strings.Join([]string{
		magic, version, string(r.Node), cmp.Or(string(r.Group), none), r.Promise.Epoch.String(),
		cmp.Or(string(r.Promise.Attempt), none), keepsNames[r.Keeps], r.Floor.String(),
	}, " ")
	return fmt.Sprintf("%s %08x\n", body, crc32.ChecksumIEEE([]byte(body)))
}

func decode(text string) (r member.Record, err error) {
	field := strings.Fields(text)
	if len(field) >= 2 && field[0] == magic && field[1] != version {
		return r, fmt.Errorf("its format %.16q is not one that this release knows", field[1])
	}
	if len(field) != 9 || !slices.Contains(keepsNames, field[6]) {
		return r, errors.New("it is damaged")
	}
	var errs [5]error
	r.Node, errs[0] = model.ParseToken[model.NodeID](field[2])
	r.Group, errs[1] = model.ParseToken[model.GroupID](strings.TrimPrefix(field[3], none))
	r.Promise.Epoch, errs[2] = model.ParseEpoch(field[4])
	r.Promise.Attempt, errs[3] = model.ParseToken[model.Attempt](strings.TrimPrefix(field[5], none))
	r.Floor, errs[4] = model.ParsePosition(field[7])
	r.Keeps = member.Keeps(slices.Index(keepsNames, field[6]))
	if errors.Join(errs[:]...) != nil || !slices.Equal(strings.Fields(encode(r)), field) {
		return member.Record{}, errors.New("it is damaged: its checksum does not match")
	}
	return r, nil
}
