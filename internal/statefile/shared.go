package statefile

import "github.com/picket-ha/picket/internal/model"

type sharedRecord struct {
	Seen    []string       `json:"seen"`
	Changes []changeRecord `json:"changes,omitempty"`
}

type changeRecord struct {
	Group anyBytes `json:"group"`
	Name  anyBytes `json:"name"`
	Value anyBytes `json:"value,omitempty"`
	Stamp string   `json:"stamp"`
}

func recordShared(shared model.Shared) *sharedRecord {
	if len(shared.Seen) == 0 && len(shared.Changes) == 0 {
		return nil
	}
	record := &sharedRecord{}
	for _, stamp := range shared.Seen {
		record.Seen = append(record.Seen, stamp.String())
	}
	for _, c := range shared.Changes {
		record.Changes = append(record.Changes, changeRecord{Group: anyBytes(c.Group), Name: anyBytes(c.Name), Value: anyBytes(c.Value), Stamp: c.Stamp.String()})
	}
	return record
}

func (p *parser) shared(r *sharedRecord) (shared model.Shared) {
	if r == nil {
		return shared
	}
	for _, text := range r.Seen {
		shared.Seen = append(shared.Seen, p.stamp(text))
	}
	for _, c := range r.Changes {
		shared.Changes = append(shared.Changes, model.Change{Group: string(c.Group), Name: string(c.Name), Value: model.Secret(c.Value), Stamp: p.stamp(c.Stamp)})
	}
	return shared
}

func (p *parser) stamp(text string) model.Stamp {
	stamp, err := model.ParseStamp(text)
	p.note(err)
	return stamp
}
