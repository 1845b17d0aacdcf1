package config

import (
	"errors"
	"fmt"
	"io/fs"
	"log/syslog"
	"math"
	"net"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/redisconf"
)

const (
	// maxDuration leaves room to multiply a duration by 100 and add it to a clock.
	maxDuration = 365 * 24 * time.Hour
	// maxGroupName keeps a hello within model.MaxHelloLength.
	maxGroupName = 1024
)

var errControlInName = errors.New("a group's name cannot hold a control character")

func parseNumber(text string, lowest, highest int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < lowest || n > highest {
		return 0, fmt.Errorf("%.64q is not a whole number from %d to %d", text, lowest, highest)
	}
	return n, nil
}

func parseCount(text string) (int, error) {
	n, err := parseNumber(text, 1, math.MaxInt32)
	return int(n), err
}

func portFrom(lowest int64) func(string) (uint16, error) {
	return func(text string) (uint16, error) {
		n, err := parseNumber(text, lowest, math.MaxUint16)
		return uint16(n), err
	}
}

func millisecondsFrom(lowest int64) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		n, err := parseNumber(text, lowest, maxDuration.Milliseconds())
		if err != nil {
			return 0, fmt.Errorf("%w (milliseconds, with no unit)", err)
		}
		return time.Duration(n) * time.Millisecond, nil
	}
}

func parseSize(text string) (int, error) {
	n, err := parseNumber(text, 0, math.MaxInt)
	return int(n), err
}

func parsePermissions(text string) (fs.FileMode, error) {
	n, err := strconv.ParseUint(text, 8, 9)
	if err != nil {
		return 0, fmt.Errorf("%.64q is not an octal number from 0 to 777", text)
	}
	return fs.FileMode(n), nil
}

func parseFacility(text string) (syslog.Priority, error) {
	facility, known := map[string]syslog.Priority{
		"user": syslog.LOG_USER, "local0": syslog.LOG_LOCAL0, "local1": syslog.LOG_LOCAL1, "local2": syslog.LOG_LOCAL2, "local3": syslog.LOG_LOCAL3,
		"local4": syslog.LOG_LOCAL4, "local5": syslog.LOG_LOCAL5, "local6": syslog.LOG_LOCAL6, "local7": syslog.LOG_LOCAL7,
	}[strings.ToLower(text)]
	if !known {
		return 0, errors.New("must be user, or local0 to local7")
	}
	return facility, nil
}

func yesOrNo(on bool) string {
	if on {
		return "yes"
	}
	return "no"
}

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "yes", "true":
		return true, nil
	case "no", "false":
		return false, nil
	}
	return false, errors.New("must be yes or no")
}

func parseText(text string) (string, error) { return text, nil }

func parseSecret(text string) (model.Secret, error) { return model.Secret(text), nil }

func checkGroupName(name string) error {
	switch {
	case name == "" || len(name) > maxGroupName:
		return fmt.Errorf("a group's name must be 1 to %d bytes long", maxGroupName)
	case strings.ContainsFunc(name, unicode.IsControl):
		return errControlInName
	case strings.Contains(name, ","):
		return errors.New("a group's name cannot hold a comma, which separates the fields of a hello")
	}
	return nil
}

func applyLogFormat(d *draft, e entry) (err error) {
	if d.LogJSON, err = redisconf.ParseLogFormat(e.values[0]); errors.Is(err, redisconf.ErrUnsupported) {
		d.warn(e, "a supervisor does not write this format, so text is used")
		return nil
	}
	return err
}

// readLater is the apply function of a setting that takes any text, and is read from its entries.
func readLater(*draft, entry) error { return nil }

func applyBind(d *draft, e entry) error {
	d.Bind = e.values
	return redisconf.CheckBind(e.values)
}

func applyGossipJoin(d *draft, e entry) error {
	for _, value := range e.values {
		host, port, err := net.SplitHostPort(value)
		if err != nil {
			host, port = value, "1"
		}
		if _, err := model.ParseAddr(host, port); err != nil {
			return err
		}
	}
	d.Gossip.Join = append(d.Gossip.Join, e.values...)
	return nil
}
