package model

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// ViewSubcommand is an addition to Sentinel's peer protocol:
// SENTINEL PICKET-VIEW [group]. A real Sentinel rejects it, which shows its kind.
const ViewSubcommand = "PICKET-VIEW"

// ConsentSubcommand is SENTINEL PICKET-CONSENT group id. The reply is 1 if the voter may be forgotten, or 0.
const ConsentSubcommand = "PICKET-CONSENT"

func activityNames() []string {
	return []string{Idle: "idle", Waiting: "waiting", Campaigning: "campaigning", Promoting: "promoting", Repointing: "repointing"}
}

func (a Activity) String() string { return activityNames()[a] }

// ViewFields returns the reply to ViewSubcommand, as names and values in turn.
// A zero view adds nothing to the identity.
func ViewFields(who Identity, view View) []string {
	fields := []string{"id", string(who.ID), "gossip-port", strconv.Itoa(int(who.GossipPort))}
	if view == (View{}) {
		return fields
	}
	if view.Paused {
		fields = append(fields, "paused", "yes")
	}
	return append(fields,
		"ip", view.Primary.Host, "port", view.Primary.PortText(), "config-epoch", view.ConfigEpoch.String(),
		"current-epoch", view.CurrentEpoch.String(), "activity", view.Activity.String(), "forgotten", string(view.Forgotten))
}

// ParseViewFields reads a reply to ViewSubcommand. It skips names that a later release may add.
func ParseViewFields(field map[string]string) (Identity, View, error) {
	id, idErr := ParseSupervisorID(field["id"])
	gossipPort, portErr := strconv.ParseUint(field["gossip-port"], 10, 16)
	if err := errors.Join(idErr, portErr); err != nil {
		return Identity{}, View{}, fmt.Errorf("peer identity: %w", err)
	}
	who := Identity{Kind: KindPicket, ID: id, GossipPort: uint16(gossipPort)}
	if _, known := field["ip"]; !known {
		return who, View{}, nil
	}
	primary, primaryErr := ParseAddr(field["ip"], field["port"])
	config, configErr := ParseEpoch(field["config-epoch"])
	current, currentErr := ParseEpoch(field["current-epoch"])
	forgotten, rollErr := ParseRoll(field["forgotten"])
	if err := errors.Join(primaryErr, configErr, currentErr, rollErr); err != nil {
		return Identity{}, View{}, fmt.Errorf("peer view: %w", err)
	}
	view := View{Primary: primary, ConfigEpoch: config, CurrentEpoch: current, Activity: Promoting, Forgotten: forgotten, Paused: field["paused"] == "yes"}
	// An activity from a later release stays Promoting, which makes everyone else stand back.
	if index := slices.Index(activityNames(), field["activity"]); index >= 0 {
		view.Activity = Activity(index)
	}
	return who, view, nil
}
