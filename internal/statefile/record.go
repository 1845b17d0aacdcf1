package statefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"unicode/utf8"

	"github.com/picket-ha/picket/internal/model"
)

// The records are the file's format. They are apart from the model's types so
// that renaming a field there cannot change the file.
type stateRecord struct {
	ID           string            `json:"id"`
	CurrentEpoch int64             `json:"current_epoch"`
	Groups       []groupRecord     `json:"groups,omitempty"`
	Hosts        []hostRecord      `json:"hosts,omitempty"`
	Amendments   []amendmentRecord `json:"amendments,omitempty"`
	Shared       *sharedRecord     `json:"shared,omitempty"`
}

type hostRecord struct {
	Name string `json:"name"`
	IP   string `json:"ip"`
}

type amendmentRecord struct {
	Group  anyBytes   `json:"group,omitempty"`
	Name   string     `json:"name"`
	Values []anyBytes `json:"values,omitempty"`
	Base   string     `json:"base,omitempty"`
}

type groupRecord struct {
	Name        anyBytes        `json:"name"`
	Configured  string          `json:"configured,omitempty"`
	Listing     uint32          `json:"listing,omitempty"`
	Primary     string          `json:"primary"`
	ConfigEpoch int64           `json:"config_epoch"`
	VoteEpoch   int64           `json:"vote_epoch"`
	VotedFor    string          `json:"voted_for,omitempty"`
	Replicas    []replicaRecord `json:"replicas,omitempty"`
	Voters      []voterRecord   `json:"voters,omitempty"`
	Forgotten   []string        `json:"forgotten,omitempty"`
	Lineage     []historyRecord `json:"lineage,omitempty"`
	Durable     string          `json:"durable_group,omitempty"`
	Cluster     *clusterRecord  `json:"cluster,omitempty"`
}

type replicaRecord struct {
	Addr          string `json:"addr"`
	FormerPrimary bool   `json:"former_primary,omitempty"`
}

type voterRecord struct {
	ID   string `json:"id"`
	Addr string `json:"addr"`
}

type historyRecord struct {
	ID    anyBytes `json:"id"`
	Epoch int64    `json:"epoch"`
}

// anyBytes is a JSON string where one can hold it, and otherwise {"base64": ...}.
type anyBytes string

type base64Record struct {
	Bytes []byte `json:"base64"`
}

func (b anyBytes) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(b)) {
		return json.Marshal(string(b))
	}
	return json.Marshal(base64Record{Bytes: []byte(b)})
}

func (b *anyBytes) UnmarshalJSON(text []byte) error {
	if !bytes.HasPrefix(text, []byte("{")) {
		return json.Unmarshal(text, (*string)(b))
	}
	var record base64Record
	err := json.Unmarshal(text, &record)
	*b = anyBytes(record.Bytes)
	return err
}

func convert[To, From ~string](from []From) (to []To) {
	for _, text := range from {
		to = append(to, To(text))
	}
	return to
}

func recordAllButGroups(state model.State) stateRecord {
	record := stateRecord{ID: string(state.ID), CurrentEpoch: int64(state.CurrentEpoch), Shared: recordShared(state.Shared)}
	for _, host := range state.Hosts {
		record.Hosts = append(record.Hosts, hostRecord{Name: host.Name, IP: host.IP})
	}
	for _, a := range state.Amendments {
		record.Amendments = append(record.Amendments, amendmentRecord{Group: anyBytes(a.Group), Name: a.Name, Values: convert[anyBytes](a.Values), Base: a.Base})
	}
	return record
}

func recordGroup(group model.GroupState) groupRecord {
	record := groupRecord{
		Name: anyBytes(group.Name), Primary: group.Primary.String(), ConfigEpoch: int64(group.ConfigEpoch),
		VoteEpoch: int64(group.Vote.Epoch), VotedFor: string(group.Vote.For), Durable: string(group.Durable),
		Forgotten: convert[string](group.Forgotten.IDs()), Listing: group.Listing,
	}
	if group.Configured != (model.Addr{}) {
		record.Configured = group.Configured.String()
	}
	if group.Cluster != nil {
		record.Cluster = recordCluster(group.Cluster)
	}
	for _, replica := range group.Replicas {
		record.Replicas = append(record.Replicas, replicaRecord{Addr: replica.Addr.String(), FormerPrimary: replica.FormerPrimary})
	}
	for _, voter := range group.Voters {
		record.Voters = append(record.Voters, voterRecord{ID: string(voter.ID), Addr: voter.Addr.String()})
	}
	for _, history := range group.Lineage {
		record.Lineage = append(record.Lineage, historyRecord{ID: anyBytes(history.ID), Epoch: int64(history.Epoch)})
	}
	return record
}

var errListedTwice = errors.New("it is listed twice")

func (r stateRecord) parse() (model.State, error) {
	var p parser
	state := model.State{ID: p.id(r.ID), CurrentEpoch: p.epoch(r.CurrentEpoch), Shared: p.shared(r.Shared)}
	for _, host := range r.Hosts {
		state.Hosts = append(state.Hosts, p.host(host))
	}
	for _, a := range r.Amendments {
		state.Amendments = append(state.Amendments, model.Amendment{Group: string(a.Group), Name: a.Name, Values: convert[model.Secret](a.Values), Base: a.Base})
	}
	if p.err != nil {
		return model.State{}, p.err
	}
	seen := make(map[anyBytes]bool, len(r.Groups))
	for _, group := range r.Groups {
		if seen[group.Name] {
			p.note(errListedTwice)
		}
		seen[group.Name] = true
		state.Groups = append(state.Groups, p.group(group))
		if p.err != nil {
			return model.State{}, fmt.Errorf("group %.64q: %w", group.Name, p.err)
		}
	}
	return state, nil
}

// parser passes values through the model's checks, and keeps the first error.
type parser struct{ err error }

func (p *parser) note(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *parser) group(r groupRecord) model.GroupState {
	group := model.GroupState{
		Name: string(r.Name), Primary: p.addr(r.Primary), ConfigEpoch: p.epoch(r.ConfigEpoch),
		Vote: model.Vote{Epoch: p.epoch(r.VoteEpoch)}, Listing: r.Listing,
	}
	var err error
	group.Durable, err = model.ParseToken[model.GroupID](r.Durable)
	p.note(err)
	group.Forgotten, err = model.ParseRoll(strings.Join(r.Forgotten, ""))
	p.note(err)
	if r.Configured != "" {
		group.Configured = p.addr(r.Configured)
	}
	if r.Cluster != nil {
		group.Cluster = p.cluster(r.Cluster)
	}
	if r.VotedFor != "" {
		group.Vote.For = p.id(r.VotedFor)
	}
	for _, replica := range r.Replicas {
		group.Replicas = append(group.Replicas, model.KnownReplica{Addr: p.addr(replica.Addr), FormerPrimary: replica.FormerPrimary})
	}
	for _, voter := range r.Voters {
		group.Voters = append(group.Voters, model.Voter{ID: p.id(voter.ID), Addr: p.addr(voter.Addr)})
	}
	for _, history := range r.Lineage {
		group.Lineage = append(group.Lineage, model.History{ID: model.HistoryID(history.ID), Epoch: p.epoch(history.Epoch)})
	}
	return group
}

func (p *parser) host(r hostRecord) model.Host {
	name, ip := p.addr(net.JoinHostPort(r.Name, "1")), p.addr(net.JoinHostPort(r.IP, "1"))
	if ip.IsName() {
		p.note(fmt.Errorf("%q is not an IP address", r.IP))
	}
	return model.Host{Name: name.Host, IP: ip.Host}
}

func (p *parser) id(text string) model.SupervisorID {
	id, err := model.ParseSupervisorID(text)
	p.note(err)
	return id
}

func (p *parser) epoch(n int64) model.Epoch {
	epoch, err := model.ParseEpoch(model.Epoch(n).String())
	p.note(err)
	return epoch
}

func (p *parser) addr(text string) model.Addr {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		p.note(fmt.Errorf("address %.64q is not host:port", text))
	}
	addr, err := model.ParseAddr(host, port)
	p.note(err)
	return addr
}
