package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/redisconf"
)

const (
	// These two bound what clients can add to the state file.
	maxGroups     = 10_000
	maxValueBytes = 16 << 10

	errNoGroup       = model.Rejection("ERR No such master with that name")
	errScriptsDenied = model.Rejection("ERR Reconfiguration of scripts path is denied for security reasons. " +
		"Check the deny-scripts-reconfig configuration directive in your Sentinel configuration")
)

func reject(format string, args ...any) error {
	return model.Rejection("ERR " + fmt.Sprintf(format, args...))
}

// Monitor is SENTINEL MONITOR. The group comes last in Groups, and inherits
// nothing from an earlier one of its name. A host name is not looked up.
func (s Supervisor) Monitor(group, host, port, quorum string) (Supervisor, error) {
	ed := s.edit()
	if err := ed.monitor(group, host, port, quorum); err != nil {
		return s, err
	}
	return ed.Supervisor, nil
}

func (ed *editor) monitor(group, host, port, quorum string) error {
	if err := ed.checkMonitor(group, host, port, quorum); err != nil {
		return err
	}
	for _, row := range ed.source.catalog.of(group) {
		if !row.live {
			continue
		}
		values := map[string][]string{"monitor": {host, port, quorum}, "quorum": {quorum}}[row.name]
		if err := ed.amend(group, row, values); err != nil {
			return reject("%v", err)
		}
	}
	return nil
}

// checkMonitor looks for faults in Sentinel's order.
func (s Supervisor) checkMonitor(group, host, port, quorum string) error {
	_, quorumErr := parseCount(quorum)
	_, portErr := portFrom(1)(port)
	host, hostErr := redisconf.ParseHost(host)
	nameErr := checkGroupName(group)
	switch {
	case !isInteger(quorum):
		return reject("Invalid quorum")
	case !isInteger(port):
		return reject("Invalid port")
	case quorum == "0" || quorum[0] == '-':
		return reject("Quorum must be 1 or greater.")
	case quorumErr != nil:
		return reject("Invalid quorum")
	case errors.Is(nameErr, errControlInName):
		return reject("Master name must not contain control characters")
	case hostErr != nil || s.checkHost(model.Addr{Host: host}) != nil:
		return reject("Invalid IP address or hostname specified")
	case s.groupIndex(group) >= 0:
		return reject("Duplicate master name.")
	case portErr != nil:
		return reject("Invalid port number.")
	case nameErr != nil:
		return reject("Invalid master name: %v", nameErr)
	case len(s.Groups) >= maxGroups:
		return reject("Too many masters: the limit is %d", maxGroups)
	}
	return nil
}

// Remove is SENTINEL REMOVE.
func (s Supervisor) Remove(group string) (Supervisor, error) {
	if s.groupIndex(group) < 0 {
		return s, errNoGroup
	}
	ed := s.edit()
	err := ed.amend(group, s.source.catalog.amendable(group, "monitor"), nil)
	return ed.Supervisor, err
}

// Set is SENTINEL SET. Even with an error, the result has the options before
// the bad one, and changes has the text of a +set event for each of them.
func (s Supervisor) Set(group string, words []string) (next Supervisor, changes []string, err error) {
	if s.groupIndex(group) < 0 {
		return s, nil, errNoGroup
	}
	ed := s.edit()
	for len(words) > 0 {
		option, row := words[0], s.source.catalog.amendable(group, words[0])
		if row == nil || row.name == "monitor" || len(words) <= row.valueCount() {
			return ed.Supervisor, changes, reject("Unknown option or number of arguments for SENTINEL SET '%s'", option)
		}
		values := words[1 : 1+row.valueCount()]
		if err := ed.set(group, option, row, values); err != nil {
			return ed.Supervisor, changes, err
		}
		shown := slices.Clone(values)
		if last := len(shown) - 1; row.secret { // A password, or a command's new name.
			shown[last] = model.Secret(shown[last]).String()
		}
		changes, words = append(changes, option+" "+strings.Join(shown, " ")), words[1+len(values):]
	}
	return ed.Supervisor, changes, nil
}

func (ed *editor) set(group, option string, row *setting, values []string) error {
	if err := checkLengths(row, values); err != nil {
		return err
	}
	invalid := func(value string) error { return reject("Invalid argument '%s' for SENTINEL SET '%s'", value, option) }
	first := values[0]
	switch row.name {
	case "notification-script", "client-reconfig-script":
		if ed.DenyScriptsReconfig {
			return errScriptsDenied
		}
		if checkExecutable(ed.inDir(first)) != nil {
			kind := map[string]string{"notification-script": "Notification", "client-reconfig-script": "Client reconfiguration"}[row.name]
			return reject("%s script seems non existing or non executable", kind)
		}
	case "rename-command":
		if slices.Contains(values, "") {
			return invalid("")
		}
		values = withRename(ed.Groups[ed.groupIndex(group)].Renames, first, values[1])
	}
	if !row.isSpeltStrictly(first) || ed.amend(group, row, values) != nil {
		return invalid(first)
	}
	return nil
}

// SetConfig is SENTINEL CONFIG SET. After an error nothing has changed.
func (s Supervisor) SetConfig(words []string) (Supervisor, error) {
	ed, seen := s.edit(), make(map[*setting]bool)
	for pair := range slices.Chunk(words, 2) {
		option, row := pair[0], s.source.catalog.amendable("", pair[0])
		switch {
		case row == nil:
			return s, reject("Invalid argument '%s' to SENTINEL CONFIG SET", option)
		case seen[row]:
			return s, reject("Duplicate argument '%s' to SENTINEL CONFIG SET", option)
		case len(pair) == 1:
			return s, reject("Missing argument '%s' value", option)
		}
		seen[row] = true
		if err := checkLengths(row, pair[1:]); err != nil {
			return s, err
		}
		if !row.isSpeltStrictly(pair[1]) || ed.amend("", row, pair[1:]) != nil {
			return s, reject("Invalid value '%s' to SENTINEL CONFIG SET '%s'", pair[1], option)
		}
	}
	return ed.Supervisor, nil
}

// Config lists the names and values of SENTINEL CONFIG GET, in Sentinel's order. One is a password.
func (s Supervisor) Config() [][2]string {
	entries := s.current("")
	return [][2]string{
		{"resolve-hostnames", yesOrNo(s.ResolveNames)}, {"announce-hostnames", yesOrNo(s.AnnounceNames)},
		{"announce-ip", s.AnnounceHost}, {"announce-port", strconv.Itoa(int(s.AnnouncePort))},
		{"sentinel-user", entries.text("sentinel-user")}, {"sentinel-pass", entries.text("sentinel-pass")},
		{"loglevel", s.LogLevel.String()},
	}
}

func checkLengths(row *setting, values []string) error {
	if slices.ContainsFunc(values, func(value string) bool { return len(value) > maxValueBytes }) {
		return reject("The value of '%s' is longer than %d bytes", row.name, maxValueBytes)
	}
	return nil
}

// isSpeltStrictly rules out spellings that pass in a file and not in a command, such as true and +1.
func (s *setting) isSpeltStrictly(value string) bool {
	switch s.usage {
	case "yes|no":
		return strings.EqualFold(value, "yes") || strings.EqualFold(value, "no")
	case "COUNT", "MILLISECONDS", "PORT":
		return isInteger(value)
	}
	return true
}

func isInteger(text string) bool {
	n, err := strconv.ParseInt(text, 10, 64)
	return err == nil && strconv.FormatInt(n, 10) == text
}
