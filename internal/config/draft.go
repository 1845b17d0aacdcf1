package config

import (
	"cmp"
	"crypto/pbkdf2"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"github.com/picket-ha/picket/internal/logging"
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
	// given has the entries outside the groups.
	given     given
	useSyslog bool
	syslog    logging.Syslog
	// group is the one whose settings are being applied.
	group groupDraft
}

func (d *draft) warn(about entry, text string) {
	d.Warnings = append(d.Warnings, about.wrap(errors.New(text)).Error())
}

// build settles everything but the paths of files.
func build(c *catalog, file, flags []entry, held given) (*draft, error) {
	groups, err := declaredGroups(slices.Concat(file, flags))
	if err != nil {
		return nil, err
	}
	d, fromFile, fromFlags := new(draft), byGroup(file), byGroup(flags)
	d.source = &source{catalog: c, byGroup: make(map[string]given)}
	if d.given, err = d.applyWinners("", fromFile[""], fromFlags[""], held); err != nil {
		return nil, err
	}
	if d.Dir, err = filepath.Abs(d.Dir); err != nil {
		return nil, d.given.last("dir").wrap(err)
	}
	if d.useSyslog {
		d.Syslog = new(d.syslog)
	}
	d.settlePeerLogin(d.given)
	if err := cmp.Or(d.settlePorts(), d.settleTLS(), d.settleGossip(), d.settleHTTP(), d.settleRenames(), d.settleUsers()); err != nil {
		return nil, err
	}
	for _, name := range groups {
		d.group = groupDraft{}
		entries, err := d.applyWinners(name, fromFile[name], fromFlags[name], nil)
		if err != nil {
			return nil, err
		}
		if err := d.settleGroup(entries); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// applyWinners applies the settings of one group, or with no name all the
// others, and returns the entries that it used.
func (d *draft) applyWinners(group string, file, flags []entry, held given) (given, error) {
	entries, err := winningEntries(d.source.catalog, group, file, flags)
	if err != nil {
		return nil, err
	}
	maps.Copy(entries, held)
	d.source.byGroup[group] = entries
	for _, s := range d.source.catalog.of(group) {
		if err := d.apply(entries[s.name]); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (d *draft) apply(entries []entry) error {
	for _, e := range entries {
		if err := e.setting.apply(d, e); err != nil {
			return e.wrap(err)
		}
	}
	return nil
}

func (d *draft) settlePorts() error {
	switch {
	case d.MainPort() == 0 && d.UnixSocket == "":
		return d.given.last("port").wrap(errors.New("0 leaves nothing to listen on; set tls-port"))
	case d.Port != 0 && d.Port == d.TLS.Port:
		return d.given.last("tls-port").wrap(fmt.Errorf("%d is also the port without TLS; set port 0 to serve only TLS", d.Port))
	}
	return nil
}

func (d *draft) settleGossip() (err error) {
	d.Gossip.PortGiven = d.given["gossip-port"] != nil
	if port := d.MainPort(); !d.Gossip.PortGiven && port != 0 && port <= math.MaxUint16-gossipPortOffset {
		d.Gossip.Port = port + gossipPortOffset
	}
	if port := d.Gossip.Port; port != 0 && (port == d.Port || port == d.TLS.Port) {
		if d.Gossip.PortGiven {
			return d.given.last("gossip-port").wrap(fmt.Errorf("%d is also the supervisor's port", port))
		}
		d.Gossip.Port = 0
	}
	if d.Gossip.Port == 0 && len(d.Gossip.Join) > 0 {
		d.warn(d.given.last("gossip-join"), "has no effect while gossip is off; set gossip-port")
	}
	if passphrase := d.given.text("gossip-key"); passphrase != "" {
		d.Gossip.Key, err = pbkdf2.Key(sha256.New, passphrase, []byte(gossipKeySalt), gossipKeyIterations, gossipKeyBytes)
	}
	return err
}
