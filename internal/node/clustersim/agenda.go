package clustersim

import "github.com/picket-ha/picket/internal/model"

type appointment struct {
	at model.Time
	do func()
}

// agenda is a binary heap, with the earliest first. container/heap would allocate for each of the millions of entries.
type agenda []appointment

func (a *agenda) add(at model.Time, do func()) {
	heap := append(*a, appointment{})
	i := len(heap) - 1
	for ; i > 0 && heap[(i-1)/2].at > at; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i], *a = appointment{at, do}, heap
}

func (a *agenda) pop() appointment {
	heap, size := *a, len(*a)-1
	first, last, i := heap[0], heap[size], 0
	for child := 1; child < size; i, child = child, 2*child+1 {
		if child+1 < size && heap[child+1].at < heap[child].at {
			child++
		}
		if heap[child].at >= last.at {
			break
		}
		heap[i] = heap[child]
	}
	heap[i], *a = last, heap[:size]
	return first
}
