package command

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/picket-ha/picket/internal/node/list"
	"github.com/picket-ha/picket/internal/node/set"
	"github.com/picket-ha/picket/internal/node/store"
	"github.com/picket-ha/picket/internal/node/zset"
)

func sortCommands() []Command {
	return []Command{
		{
			Name: "sort", Arity: -2, Flags: Write | DenyOOM, Keys: Keys{First: 1, Last: 1, Step: 1, StoreFrom: 2},
			Run:   sortQuery{mayStore: true}.run,
			Group: "generic", Summary: "Sorts a list, set or sorted set, by its elements or by other keys, and may store the result.",
		},
		{
			Name: "sort_ro", Arity: -2, Flags: ReadOnly, Keys: Keys{First: 1, Last: 1, Step: 1}, Run: sortQuery{}.run,
			Group: "generic", Summary: "SORT that only reads.",
		},
	}
}

// sortQuery is the options of SORT.
type sortQuery struct {
	// by is nil if the elements are their own weights.
	by   *sortPattern
	gets []sortPattern
	// A negative count is no limit.
	skipped, count int64
	target         []byte

	descending, alphabetic, unsorted bool
	mayStore, stores                 bool
}

func (q *sortQuery) parse(c *Call) (err error) {
	q.count = -1
	for args := c.Args[2:]; err == nil && len(args) > 0; args = args[1:] {
		switch word := args[0]; {
		case Is(word, "asc"), Is(word, "desc"):
			q.descending = Is(word, "desc")
		case Is(word, "alpha"):
			q.alphabetic = true
		case Is(word, "limit") && len(args) > 2:
			if q.skipped, err = Int(args[1]); err == nil {
				q.count, err = Int(args[2])
			}
			args = args[2:]
		case Is(word, "store") && len(args) > 1 && q.mayStore:
			q.stores, q.target, args = true, args[1], args[1:]
		case Is(word, "by") && len(args) > 1:
			q.by, args = new(parseSortPattern(args[1])), args[1:]
			if q.by.namesKeys {
				err = q.by.permit(c, "BY")
			} else {
				q.unsorted = true
			}
		case Is(word, "get") && len(args) > 1:
			get := parseSortPattern(args[1])
			q.gets, args, err = append(q.gets, get), args[1:], get.permit(c, "GET")
		default:
			err = ErrSyntax
		}
	}
	return err
}

func (q sortQuery) run(c *Call) error {
	if err := q.parse(c); err != nil {
		return err
	}
	var source store.Object = list.New()
	if entry, found := c.Read(c.Args[1]); found {
		if kind := entry.Type(); kind != store.List && kind != store.Set && kind != store.SortedSet {
			return ErrWrongType
		}
		source = entry.Object()
	}
	// A set has no order of its own, so it gets one where the result is stored or a script may depend on it.
	if q.unsorted && source.Type() == store.Set && (q.stores || !c.CanBlock) {
		q.unsorted, q.alphabetic, q.by = false, true, nil
	}
	elements, err := q.choose(c, source)
	if err != nil {
		return err
	}
	if q.stores {
		q.store(c, elements)
		return nil
	}
	c.Reply.Array(len(elements) * max(len(q.gets), 1))
	for value, found := range q.outputs(c, elements) {
		c.replyHashValue(value, found)
	}
	return nil
}

// choose returns the elements that LIMIT leaves, in order.
func (q *sortQuery) choose(c *Call, source store.Object) ([][]byte, error) {
	from, to := int(min(max(q.skipped, 0), int64(source.Len()))), source.Len()
	if q.count >= 0 && q.count < int64(to-from) {
		to = from + int(q.count)
	}
	if q.unsorted && q.descending && source.Type() != store.Set {
		elements := elementsOf(source, source.Len()-to, source.Len()-from)
		slices.Reverse(elements)
		return elements, nil
	}
	if q.unsorted {
		return elementsOf(source, from, to), nil
	}
	elements := elementsOf(source, 0, source.Len())
	items, err := q.weigh(c, elements)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(items, q.compare)
	chosen := make([][]byte, 0, to-from)
	for _, item := range items[from:to] {
		chosen = append(chosen, elements[item.place])
	}
	return chosen, nil
}

// elementsOf returns the elements of a list, set or sorted set between two places.
func elementsOf(source store.Object, from, to int) [][]byte {
	elements := make([][]byte, 0, to-from)
	if from == to {
		return elements
	}
	switch source := source.(type) {
	case *list.List:
		for element := range source.From(from) {
			if elements = append(elements, element); len(elements) == to-from {
				break
			}
		}
	case *set.Set:
		for at, place := source.Index(), from; place < to; place++ {
			elements = append(elements, bytes.Clone(at(place))) // An integer's digits are in a buffer that is reused.
		}
	case *zset.Set:
		for member := range source.Walk(zset.Span{From: from, To: to}, false) {
			elements = append(elements, member)
		}
	}
	return elements
}

// sortItem is an element's weight, with its place in the source.
type sortItem struct {
	number float64
	text   []byte
	place  int
}

func (q *sortQuery) compare(a, b sortItem) int {
	order := cmp.Compare(a.number, b.number)
	if order == 0 {
		order = bytes.Compare(a.text, b.text)
	}
	if q.descending {
		order = -order
	}
	return cmp.Or(order, a.place-b.place)
}

func (q *sortQuery) weigh(c *Call, elements [][]byte) (items []sortItem, err error) {
	items = make([]sortItem, len(elements))
	for place, element := range elements {
		item, weight, found := sortItem{text: element, place: place}, element, true
		if q.by != nil {
			weight, found = q.by.read(c, element)
		}
		switch {
		case q.alphabetic && q.by != nil:
			// A missing weight comes before an empty one. The next read may move this one.
			item.number, item.text = float64(oneIf(found)), bytes.Clone(weight)
		case !q.alphabetic:
			var isNumber bool
			if item.number, isNumber = parseSortWeight(weight); !isNumber {
				err = Error("ERR One or more scores can't be converted into double")
			}
		}
		items[place] = item
	}
	return items, err
}

// parseSortWeight is more lenient than Float, as Redis 7.2 is here: a zero byte ends the text, none means 0, and spaces may lead.
func parseSortWeight(text []byte) (weight float64, isNumber bool) {
	if text, _, _ = bytes.Cut(text, []byte{0}); len(text) == 0 {
		return 0, true
	}
	weight, err := Float(bytes.TrimLeft(text, " \t\n\v\f\r"))
	return weight, err == nil
}

// outputs yields what GET asks for about each element, and whether it exists. A value is valid until the next.
func (q *sortQuery) outputs(c *Call, elements [][]byte) iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		for _, element := range elements {
			if len(q.gets) == 0 && !yield(element, true) {
				return
			}
			for i := range q.gets {
				if !yield(q.gets[i].read(c, element)) {
					return
				}
			}
		}
	}
}

func (q *sortQuery) store(c *Call, elements [][]byte) {
	result := list.New()
	for value := range q.outputs(c, elements) {
		result.PushBack(value)
	}
	c.storeResult(q.target, result, ListEvent, "sortstore")
	// Versions of Redis differ in the weights and the patterns that they take, and in the order of equal weights.
	if c.changed {
		c.replicateResult("RPUSH", q.target, slices.Collect(result.All()))
	}
}
