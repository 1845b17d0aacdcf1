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
	var links [prefetchGroup]link
	missing, sum := m.prefetchKeys(keys)
	for i := range missing { // Each insertion splits a chain.
		links[i] = m.at(parent(m.length + uint32(i))).head
	}
	return sum + m.prefetchChains(links[:missing])
}

// PrefetchDeletes is Prefetch for deleting some keys.
func (m *Map[V]) PrefetchDeletes(keys [][]byte) (sum byte) {
	if m.length < cachedEntries {
		return 0
	}
	var links [2 * prefetchGroup]link
	keys = keys[:min(len(keys), prefetchGroup)]
	_, sum = m.prefetchKeys(keys)
	for i := range keys { // Each deletion moves the last entry, and joins the last chain to another.
		last := m.length - 1 - uint32(i)
		links[2*i], links[2*i+1] = m.at(m.bucket(m.at(last).hash)).head, m.at(parent(last)).head
	}
	return sum + m.prefetchChains(links[:2*len(keys)])
}

func (m *Map[V]) prefetchKeys(keys [][]byte) (missing int, sum byte) {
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
	missing = len(keys)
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
	return missing, sum
}

func (m *Map[V]) prefetchChains(links []link) (sum byte) {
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
