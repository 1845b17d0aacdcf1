package nodetable

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/slot"
)

// MaxNodes bounds a cluster.
const MaxNodes = 16384

// Parse reads CLUSTER NODES or nodes.conf. It skips flags, address items and
// variables that it does not know, as later servers add them.
func Parse(text string) (table Table, err error) {
	seen, number := map[ID]bool{}, 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		number++
		switch words := strings.Fields(line); {
		case len(words) == 0, strings.HasPrefix(words[0], "#"):
		case strings.EqualFold(words[0], "vars"):
			err = table.parseVars(words[1:])
		default:
			err = table.parseEntry(words, seen)
		}
		if err != nil {
			return Table{}, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return table, nil
}

func (t *Table) parseVars(words []string) (err error) {
	if len(words)%2 != 0 {
		return fmt.Errorf("the variable %.64q has no value", words[len(words)-1])
	}
	for ; len(words) > 0 && err == nil; words = words[2:] {
		switch strings.ToLower(words[0]) {
		case "currentepoch":
			t.CurrentEpoch, err = model.ParseEpoch(words[1])
		case "lastvoteepoch":
			t.LastVoteEpoch, err = model.ParseEpoch(words[1])
		}
	}
	return err
}

func (t *Table) parseEntry(words []string, seen map[ID]bool) error {
	const fixedWords = 8
	if len(words) < fixedWords {
		return fmt.Errorf("a node takes at least %d fields, and this line has %d", fixedWords, len(words))
	}
	var e Entry
	var errs [6]error
	e.ID, errs[0] = ParseID[ID](strings.ToLower(words[0]))
	errs[1] = e.parseAddress(words[1])
	e.Flags = parseFlags(words[2])
	if words[3] != "-" {
		e.Primary, errs[2] = ParseID[ID](strings.ToLower(words[3]))
	}
	e.PingSent, errs[3] = parseTime(words[4])
	e.PongReceived, errs[4] = parseTime(words[5])
	e.ConfigEpoch, errs[5] = model.ParseEpoch(words[6])
	e.Connected = strings.EqualFold(words[7], "connected")
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	for _, word := range words[fixedWords:] {
		if err := e.parseSlots(word); err != nil {
			return err
		}
	}
	switch {
	case seen[e.ID]:
		return fmt.Errorf("node %s is listed twice", e.ID)
	case e.Flags.Has(Myself) && t.Myself() != nil:
		return errors.New("a second node has the flag myself")
	case len(t.Entries) == MaxNodes:
		return fmt.Errorf("a cluster has at most %d nodes", MaxNodes)
	}
	seen[e.ID], t.Entries = true, append(t.Entries, e)
	return nil
}

func parseTime(text string) (int64, error) {
	millis, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the time %.64q is not a number", text)
	}
	return millis, nil
}

func parseFlags(text string) (flags Flags) {
	for name := range strings.SplitSeq(text, ",") {
		for _, known := range flagNames {
			if strings.EqualFold(name, known.name) {
				flags |= known.flag
			}
		}
	}
	return flags
}

// BusOffset is how far above its client port a node's bus is, unless it says otherwise.
const BusOffset = 10000

// parseAddress reads IP:PORT[@BUS][,HOSTNAME[,NAME=VALUE...]].
func (e *Entry) parseAddress(text string) (err error) {
	address, items, _ := strings.Cut(text, ",")
	address, bus, hasBus := strings.Cut(address, "@")
	colon := strings.LastIndexByte(address, ':')
	if colon < 0 {
		return fmt.Errorf("the address %.64q has no port", text)
	}
	e.IP = address[:colon]
	if e.Port, err = parsePort(address[colon+1:]); err != nil {
		return err
	}
	if e.BusPort = e.Port + BusOffset; hasBus {
		if e.BusPort, err = parsePort(bus); err != nil {
			return err
		}
	}
	e.Hostname, items, _ = strings.Cut(items, ",")
	for item := range strings.SplitSeq(items, ",") {
		switch name, value, _ := strings.Cut(item, "="); strings.ToLower(name) {
		case "nodename":
			e.Name = value
		case "shard-id":
			e.Shard, err = ParseID[ShardID](strings.ToLower(value))
		case "tls-port":
			e.TLSPort, err = parsePort(value)
		}
		if err != nil {
			return err
		}
	}
	if !IsPlainText(e.IP) || !IsPlainText(e.Hostname) || !IsPlainText(e.Name) {
		return fmt.Errorf("the address %.64q has a name that is too long, or a character that no name may have", text)
	}
	return nil
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, fmt.Errorf("port %.32q is not a number from 0 to 65535", text)
	}
	return uint16(port), nil
}

func (e *Entry) parseSlots(word string) (err error) {
	inner, isOpen := strings.CutPrefix(word, "[")
	if !isOpen {
		r, err := slot.ParseRange(word)
		e.Slots = append(e.Slots, r)
		return err
	}
	inner, closed := strings.CutSuffix(inner, "]")
	number, peer, found := strings.Cut(inner, migratingArrow)
	open := OpenSlot{Importing: !found}
	if !found {
		number, peer, found = strings.Cut(inner, importingArrow)
	}
	if !found || !closed {
		return fmt.Errorf("the open slot %.64q is neither [SLOT->-ID] nor [SLOT-<-ID]", word)
	}
	if open.Slot, err = slot.Parse(number); err == nil {
		open.Peer, err = ParseID[ID](strings.ToLower(peer))
	}
	e.Open = append(e.Open, open)
	return err
}
