package tracking

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// Nobody is the author of a change that no one client made.
const Nobody int64 = 0

// Prefixes has the clients that hear of every key with a prefix, and the changes that they have yet to hear of.
// Its zero value is empty.
type Prefixes struct {
	audiences map[string]*audience
	// lengths counts the prefixes of each length, so a change costs a look-up for each length and not for each prefix.
	lengths map[int]int
	owed    []*audience
}

type audience struct {
	prefix  string
	clients map[int64]struct{}
	// authors has the keys that have changed.
	authors map[string]int64
}

// Len counts the prefixes.
func (p *Prefixes) Len() int { return len(p.audiences) }

// Join has a client hear of a prefix.
func (p *Prefixes) Join(prefix string, client int64) {
	if p.audiences == nil {
		p.audiences, p.lengths = map[string]*audience{}, map[int]int{}
	}
	if p.audiences[prefix] == nil {
		p.audiences[prefix] = &audience{prefix: prefix, clients: map[int64]struct{}{}}
		p.lengths[len(prefix)]++
	}
	p.audiences[prefix].clients[client] = struct{}{}
}

// Leave undoes a Join.
func (p *Prefixes) Leave(prefix string, client int64) {
	a := p.audiences[prefix]
	if delete(a.clients, client); len(a.clients) > 0 {
		return
	}
	delete(p.audiences, prefix)
	if p.lengths[len(prefix)]--; p.lengths[len(prefix)] == 0 {
		delete(p.lengths, len(prefix))
	}
}

// Changed records a change for Drain.
func (p *Prefixes) Changed(key []byte, author int64) {
	for length := range p.lengths {
		if length > len(key) {
			continue
		}
		a := p.audiences[string(key[:length])]
		if a == nil {
			continue
		}
		if a.authors == nil {
			a.authors, p.owed = map[string]int64{}, append(p.owed, a)
		}
		if earlier, again := a.authors[string(key)]; again && earlier != author {
			a.authors[string(key)] = Nobody
		} else {
			a.authors[string(key)] = author
		}
	}
}

// Drain yields each client with the keys that have changed under one of its prefixes, sorted.
// A client for which skipsOwn is true is spared those that it alone has changed.
func (p *Prefixes) Drain(skipsOwn func(client int64) bool) iter.Seq2[int64, []string] {
	return func(yield func(int64, []string) bool) {
		slices.SortFunc(p.owed, func(a, b *audience) int { return strings.Compare(a.prefix, b.prefix) })
		for len(p.owed) > 0 {
			a := p.owed[0]
			authors, all := a.authors, slices.Sorted(maps.Keys(a.authors))
			a.authors, p.owed = nil, p.owed[1:]
			for client := range a.clients {
				keys := all
				if skipsOwn(client) {
					keys = slices.DeleteFunc(slices.Clone(all), func(key string) bool { return authors[key] == client })
				}
				if len(keys) > 0 && !yield(client, keys) {
					return
				}
			}
		}
	}
}

// Owed reports whether Drain has anything to yield.
func (p *Prefixes) Owed() bool { return len(p.owed) > 0 }

// Overlap finds one of the sorted prefixes that starts with this one, or that this one starts with.
// Those must not overlap each other, unless one is empty.
func Overlap(sorted []string, prefix string) (other string, found bool) {
	place, _ := slices.BinarySearch(sorted, prefix)
	for _, i := range [...]int{0, place - 1, place} {
		if 0 <= i && i < len(sorted) && (strings.HasPrefix(sorted[i], prefix) || strings.HasPrefix(prefix, sorted[i])) {
			return sorted[i], true
		}
	}
	return "", false
}
