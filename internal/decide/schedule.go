package decide

// schedule is a heap of groups, earliest deadline first.
type schedule []*group

func (q schedule) Len() int           { return len(q) }
func (q schedule) Less(i, j int) bool { return q[i].deadline < q[j].deadline }

func (q schedule) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *schedule) Push(item any) {
	if g, ok := item.(*group); ok {
		g.index, *q = len(*q), append(*q, g)
	}
}

func (q *schedule) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
