package config

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"

	"github.com/picket-ha/picket/internal/model"
)

const (
	gossipPortOffset = 1000
	// Every supervisor must derive the same key, so these can never change.
	gossipKeySalt       = "picket gossip key v1"
	gossipKeyIterations = 50_000
	gossipKeyBytes      = 32
)

// draft is a Supervisor in the making, with the values that others depend on.
type draft struct {
	Supervisor
	// given holds the winning entry of each setting outside the groups.
	given            map[string]entry
	requirepass      model.Secret
	gossipPassphrase model.Secret
	resolveHostnames bool
	hosts            resolver
	// group is the one whose settings are being applied.
	group groupDraft
}

func newDraft() *draft { return &draft{given: make(map[string]entry)} }

func (d *draft) warn(about entry, text string) {
	d.Warnings = append(d.Warnings, about.wrap(errors.New(text)).Error())
}

// build settles everything but the paths.
func build(c *catalog, file, flags []entry, lookup lookupFunc) (*draft, error) {
	stack, err := stackLayers(c, file, flags)
	if err != nil {
		return nil, err
	}
	d := newDraft()
	if err := d.applyWinners(c, stack, "", d.given); err != nil {
		return nil, err
	}
	d.hosts = resolver{allowed: d.resolveHostnames, lookup: lookup, cache: make(map[string]string)}
	if d.AnnounceHost != "" {
		if d.AnnounceHost, err = d.hosts.resolve(d.AnnounceHost); err != nil {
			return nil, d.given["announce-ip"].wrap(err)
		}
	}
	d.settlePasswords()
	if err := d.settleGossip(); err != nil {
		return nil, err
	}
	for _, name := range stack.groups {
		d.group = groupDraft{given: make(map[string]entry)}
		if err := d.applyWinners(c, stack, name, d.group.given); err != nil {
			return nil, err
		}
		if err := d.settleGroup(); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// applyWinners applies the settings of one group, or with no name all the others.
func (d *draft) applyWinners(c *catalog, stack *layers, group string, given map[string]entry) error {
	for i := range c.settings {
		s := &c.settings[i]
		if (s.scope == groupScope) != (group != "") {
			continue
		}
		entries, err := stack.winners(s, group)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if err := s.apply(d, e); err != nil {
				return e.wrap(err)
			}
			given[s.name] = e
		}
	}
	return nil
}

func (d *draft) settleGossip() (err error) {
	port, given := d.given["gossip-port"]
	d.Gossip.PortGiven = given
	switch {
	case given && d.Gossip.Port == d.Port:
		return port.wrap(fmt.Errorf("%d is also the supervisor's port", d.Port))
	case !given && d.Port <= math.MaxUint16-gossipPortOffset:
		d.Gossip.Port = d.Port + gossipPortOffset
	}
	if d.Gossip.Port == 0 && len(d.Gossip.Join) > 0 {
		d.warn(d.given["gossip-join"], "has no effect while gossip is off; set gossip-port")
	}
	if d.gossipPassphrase != "" {
		d.Gossip.Key, err = pbkdf2.Key(sha256.New, string(d.gossipPassphrase), []byte(gossipKeySalt), gossipKeyIterations, gossipKeyBytes)
	}
	return err
}
