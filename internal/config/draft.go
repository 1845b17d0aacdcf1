package config

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"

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

func (d *draft) warn(about entry, text string) {
	d.Warnings = append(d.Warnings, about.wrap(errors.New(text)).Error())
}

// build settles everything but the paths.
func build(c *catalog, file, flags []entry, lookup lookupFunc) (*draft, error) {
	groups, err := declaredGroups(slices.Concat(file, flags))
	if err != nil {
		return nil, err
	}
	d, fromFile, fromFlags := new(draft), byGroup(file), byGroup(flags)
	if d.given, err = d.applyWinners(c, "", fromFile[""], fromFlags[""]); err != nil {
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
	for _, name := range groups {
		d.group = groupDraft{}
		given, err := d.applyWinners(c, name, fromFile[name], fromFlags[name])
		if err != nil {
			return nil, err
		}
		if err := d.settleGroup(given); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// applyWinners applies the settings of one group, or with no name all the
// others, and returns the entries that it used.
func (d *draft) applyWinners(c *catalog, group string, file, flags []entry) (map[string]entry, error) {
	stack, err := stackLayers(c, group, file, flags)
	if err != nil {
		return nil, err
	}
	given := make(map[string]entry)
	for _, s := range stack.settings {
		entries, err := stack.winners(s)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if err := s.apply(d, e); err != nil {
				return nil, e.wrap(err)
			}
			given[s.name] = e
		}
	}
	return given, nil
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
