package dict

const (
	prefetchGroup = 32
	// cachedEntries is about as many as stay in a processor's cache anyway.
	cachedEntries = 4096
	// Few chains are longer than prefetchDepth.
	prefetchDepth = 3
)

// Prefetch reads what finding or adding some keys will read, a level at a time, so that their
// cache misses overlap. The result means nothing, and keeps the compiler from dropping the loads.
func (m *Map[V]) Prefetch(keys [][]byte) (sum byte) {
	if m.length < cachedEntries {
		return 0
	}
	var (
		hashes [prefetchGroup]uint32
		links  [prefetchGroup]link
	)
	keys = keys[:min(len(keys), prefetchGroup)]
	for i, key := range keys {
		hashes[i] = m.hash(key)
	}
	for i := range keys {
		links[i] = m.at(m.bucket(hashes[i])).head
	}
	missing := len(keys)
	for range prefetchDepth {
		sum += m.warm(links[:len(keys)])
		for i, to := range links[:len(keys)] {
			if to == 0 {
				continue
			}
			entry := m.follow(to)
			if links[i] = entry.next; entry.hash == hashes[i] && entry.key != "" {
				sum, links[i], missing = sum+entry.key[0], 0, missing-1
			}
		}
	}
	return sum + m.prefetchSplits(links[:missing])
}

// prefetchSplits reads the chains that the next insertions will split, one for each of the links.
func (m *Map[V]) prefetchSplits(links []link) (sum byte) {
	for i := range links {
		links[i] = m.at(parent(m.length + uint32(i))).head
	}
	for range prefetchDepth {
		sum += m.warm(links)
		for i, to := range links {
			if to != 0 {
				links[i] = m.follow(to).next
			}
		}
	}
	return sum
}

func (m *Map[V]) warm(links []link) (sum byte) {
	for _, to := range links {
		if to != 0 {
			sum += byte(m.follow(to).hash)
		}
	}
	return sum
}
