package zset

import (
	"slices"
	"unsafe"

	"github.com/picket-ha/picket/internal/node/dict"
)

const (
	// A node splits on reaching maxItems. Whole and halved, it just fits one of the allocator's sizes.
	maxItems = 62
	// A node other than the root joins a neighbour on falling below minItems.
	minItems = maxItems / 4
)

type item struct {
	score  float64
	member string
}

func (a item) less(b item) bool {
	return a.score < b.score || a.score == b.score && a.member < b.member
}

// textOf views bytes as a string, for a comparison that does not keep it.
func textOf(member []byte) string { return unsafe.String(unsafe.SliceData(member), len(member)) }

// node is a leaf, which holds items, or a branch, where items[i] is the least item under children[i].
type node struct {
	items    []item
	children []child
}

// child is a subtree and the number of items in its leaves.
type child struct {
	*node
	count int
}

func (n *node) isLeaf() bool { return n.children == nil }

func (n *node) counted() child {
	if n.isLeaf() {
		return child{n, len(n.items)}
	}
	return child{n, countOf(n.children)}
}

func countOf(children []child) (count int) {
	for _, c := range children {
		count += c.count
	}
	return count
}

// footprint leaves out the children. The allocator has already rounded the capacities.
func (n *node) footprint() int64 {
	return int64(unsafe.Sizeof(*n)) + int64(cap(n.items))*int64(unsafe.Sizeof(item{})) + int64(cap(n.children))*int64(unsafe.Sizeof(child{}))
}

func (n *node) totalFootprint() int64 {
	sum := n.footprint()
	for _, c := range n.children {
		sum += c.totalFootprint()
	}
	return sum
}

func (n *node) clone() *node {
	clone := &node{items: slices.Clone(n.items), children: slices.Clone(n.children)}
	for i, c := range n.children {
		clone.children[i].node = c.clone()
	}
	return clone
}

// shareMembers points the subtree's items at the bytes of the same members in scores.
func (n *node) shareMembers(scores *dict.Map[float64]) {
	for i, own := range n.items {
		if n.isLeaf() {
			n.items[i].member, _ = scores.Put(dict.View(own.member), own.score)
		} else {
			n.children[i].shareMembers(scores)
			n.items[i] = n.children[i].items[0]
		}
	}
}

// search returns how many of the node's own items precede a point in the order.
func (n *node) search(precedes func(item) bool) int {
	low, high := 0, len(n.items)
	for low < high {
		if middle := (low + high) / 2; precedes(n.items[middle]) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// countPreceding returns how many items of the subtree precede a point in the order.
func (n *node) countPreceding(precedes func(item) bool) (count int) {
	for !n.isLeaf() {
		i := max(n.search(precedes)-1, 0)
		count += countOf(n.children[:i])
		n = n.children[i].node
	}
	return count + n.search(precedes)
}

// locate returns the child that holds a rank, and the rank within it.
func (n *node) locate(rank int) (i, within int) {
	for ; rank >= n.children[i].count; i++ {
		rank -= n.children[i].count
	}
	return i, rank
}

// leafAt returns the items of the leaf that holds a rank, and the place of that rank among them.
func (n *node) leafAt(rank int) (items []item, place int) {
	for !n.isLeaf() {
		var i int
		i, rank = n.locate(rank)
		n = n.children[i].node
	}
	return n.items, rank
}

// insertIn adds an item that is not there. It may leave n itself full.
func (t *tree) insertIn(n *node, added item) {
	i := n.search(func(other item) bool { return other.less(added) })
	if n.isLeaf() {
		t.bytes -= n.footprint()
		n.items = slices.Insert(n.items, i, added)
		t.bytes += n.footprint()
		return
	}
	i = max(i-1, 0)
	t.insertIn(n.children[i].node, added)
	n.children[i].count++
	n.items[i] = n.children[i].items[0]
	t.splitIfFull(n, i)
}

func (t *tree) splitIfFull(n *node, i int) {
	left := n.children[i].node
	if len(left.items) < maxItems {
		return
	}
	t.bytes -= n.footprint() + left.footprint()
	// Both halves get new arrays: with rising scores, the left one never grows again.
	half := len(left.items) / 2
	right := &node{items: slices.Clone(left.items[half:])}
	left.items = slices.Clone(left.items[:half])
	if !left.isLeaf() {
		left.children, right.children = slices.Clone(left.children[:half]), slices.Clone(left.children[half:])
	}
	n.children[i] = left.counted()
	n.children = slices.Insert(n.children, i+1, right.counted())
	n.items = slices.Insert(n.items, i+1, right.items[0])
	t.bytes += n.footprint() + left.footprint() + right.footprint()
}

// removeIn deletes up to limit items from a rank on, stopping at the end of their leaf.
func (t *tree) removeIn(n *node, rank, limit int) (removed int) {
	if n.isLeaf() {
		removed = min(limit, len(n.items)-rank)
		n.items = slices.Delete(n.items, rank, rank+removed)
		return removed
	}
	i, within := n.locate(rank)
	removed = t.removeIn(n.children[i].node, within, limit)
	n.children[i].count -= removed
	if len(n.children[i].items) < minItems {
		i = max(i-1, 0)
		t.join(n, i)
		t.splitIfFull(n, i)
	}
	n.items[i] = n.children[i].items[0]
	return removed
}

// join makes one child of children i and i+1.
func (t *tree) join(n *node, i int) {
	left, right := &n.children[i], n.children[i+1]
	t.bytes -= left.footprint() + right.footprint()
	left.items = append(left.items, right.items...)
	left.children = append(left.children, right.children...)
	left.count += right.count
	t.bytes += left.footprint()
	n.children = slices.Delete(n.children, i+1, i+2)
	n.items = slices.Delete(n.items, i+1, i+2)
}

// tree is a counted B+ tree.
type tree struct {
	root  *node
	bytes int64 // the footprints of all nodes
}

func newTree(root *node) *tree { return &tree{root, root.totalFootprint()} }

func (t *tree) insert(added item) {
	t.insertIn(t.root, added)
	if len(t.root.items) >= maxItems {
		t.root = &node{items: []item{t.root.items[0]}, children: []child{{node: t.root}}}
		t.bytes += t.root.footprint()
		t.splitIfFull(t.root, 0)
	}
}

// remove deletes the ranks in [from, to).
func (t *tree) remove(from, to int) {
	for from < to {
		to -= t.removeIn(t.root, from, to-from)
		if len(t.root.children) == 1 {
			t.bytes -= t.root.footprint()
			t.root = t.root.children[0].node
		}
	}
}

func (t *tree) rank(sought item) int {
	return t.root.countPreceding(func(other item) bool { return other.less(sought) })
}

func (t *tree) at(rank int) item {
	items, place := t.root.leafAt(rank)
	return items[place]
}

func (t *tree) walk(from, to int, yield func([]byte, float64) bool) {
	for from < to {
		items, place := t.root.leafAt(from)
		for ; place < len(items) && from < to; place, from = place+1, from+1 {
			if !yield(dict.View(items[place].member), items[place].score) {
				return
			}
		}
	}
}

func (t *tree) walkBackward(from, to int, yield func([]byte, float64) bool) {
	for from < to {
		items, place := t.root.leafAt(to - 1)
		for ; place >= 0 && from < to; place, to = place-1, to-1 {
			if !yield(dict.View(items[place].member), items[place].score) {
				return
			}
		}
	}
}
