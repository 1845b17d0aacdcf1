package statefile

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/picket-ha/picket/internal/model"
)

// Version 2 adds clusters, and version 3 shared changes. A state is written in the lowest version that holds it, for earlier releases to read.
const formatVersion = 3

var errNewerFormat = errors.New("it is in a newer format")

func lowestVersion(state model.State) int {
	switch {
	case recordShared(state.Shared) != nil:
		return 3
	case slices.ContainsFunc(state.Groups, func(group model.GroupState) bool { return group.Cluster != nil }):
		return 2
	default:
		return 1
	}
}

// seal appends the state's JSON, wrapped in the version and the checksum.
func seal(dst []byte, version int, body []byte) []byte {
	dst = fmt.Appendf(dst, "{\n  \"format\": %d,\n  \"sha256\": \"%x\",\n  \"state\": ", version, sha256.Sum256(body))
	return append(append(dst, body...), "\n}\n"...)
}

func decode(content []byte) (model.State, error) {
	if len(content) == 0 {
		return model.State{}, errors.New("it is empty")
	}
	if len(content) > maxFileBytes {
		return model.State{}, fmt.Errorf("it is larger than %d MiB", maxFileBytes>>20)
	}
	var envelope struct {
		Format int             `json:"format"`
		State  json.RawMessage `json:"state"`
	}
	if err := json.Unmarshal(content, &envelope); err != nil {
		return model.State{}, fmt.Errorf("it is cut short or is not the expected JSON (%w)", err)
	}
	if envelope.Format > formatVersion {
		return model.State{}, fmt.Errorf("%w, version %d, and this release reads version %d", errNewerFormat, envelope.Format, formatVersion)
	}
	// Sealing again checks the bytes around the state as well as those within it.
	if !bytes.Equal(seal(nil, max(envelope.Format, 1), envelope.State), content) {
		return model.State{}, errors.New("its content does not match its checksum")
	}
	var record stateRecord
	decoder := json.NewDecoder(bytes.NewReader(envelope.State))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&record); err != nil {
		return model.State{}, err
	}
	if (envelope.Format == 3) != (record.Shared != nil) {
		return model.State{}, errors.New("its content does not match its format") // The checksum does not cover that number.
	}
	return record.parse()
}
