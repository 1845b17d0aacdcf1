package settings

import (
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/directive"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/redisconf"
)

const (
	// eventClasses is in the order of the bits of Notifications.Classes.
	eventClasses = "g$lshzxetdmn"
	// commonClasses are the ones that A stands for.
	commonClasses = "g$lshzxetd"
	maxSaveRules  = 1000
)

// redisError is an error in Redis's own words, capitals and full stop included.
type redisError string

func (e redisError) Error() string { return string(e) }

func replicaOf() value {
	return value{
		set: func(s *Settings, given string) (err error) {
			s.ReplicaOf, err = parsePrimary(strings.Fields(given))
			return err
		},
		get: func(s *Settings) string {
			if s.ReplicaOf.Host == "" {
				return ""
			}
			return s.ReplicaOf.Words()
		},
		lines: func(s *Settings) []string {
			if s.ReplicaOf.Host == "" {
				return nil
			}
			return []string{directive.Quote(s.ReplicaOf.Host) + " " + s.ReplicaOf.PortText()}
		},
	}
}

func parsePrimary(words []string) (addr model.Addr, err error) {
	if len(words) == 0 || strings.EqualFold(strings.Join(words, " "), "no one") {
		return model.Addr{}, nil
	}
	if len(words) != 2 {
		return model.Addr{}, errors.New(`takes a host and a port, or "no one"`)
	}
	if addr.Port, err = number[uint16](0, math.MaxUint16).parse(words[1]); err != nil {
		return model.Addr{}, errors.New("the port must be a number from 0 to 65535")
	}
	addr.Host, err = redisconf.ParseHost(words[0])
	return addr, err
}

func saveRules() value {
	rules := func(s *Settings) (lines []string) {
		for _, rule := range s.SaveRules {
			lines = append(lines, decimal(rule.After/time.Second)+" "+decimal(rule.Changes))
		}
		return lines
	}
	return value{
		set: setSaveRules,
		get: func(s *Settings) string { return strings.Join(rules(s), " ") },
		lines: func(s *Settings) []string {
			if len(s.SaveRules) == 0 {
				return []string{`""`}
			}
			return rules(s)
		},
	}
}

func setSaveRules(s *Settings, given string) error {
	const invalid = redisError("Invalid save parameters")
	words := strings.Fields(given)
	if len(words)%2 != 0 || len(words) > 2*maxSaveRules {
		return invalid
	}
	s.SaveRules = nil
	for pair := range slices.Chunk(words, 2) {
		after, errAfter := number[int64](1, int64(math.MaxInt64/time.Second)).parse(pair[0])
		changes, errChanges := number[int64](0, math.MaxInt64).parse(pair[1])
		if errAfter != nil || errChanges != nil {
			return invalid
		}
		s.SaveRules = append(s.SaveRules, SaveRule{After: time.Duration(after) * time.Second, Changes: changes})
	}
	return nil
}

func outputLimits() value {
	classes := func(s *Settings, replica string) []string {
		show := func(class string, l OutputLimit) string {
			return strings.Join([]string{class, decimal(l.Hard), decimal(l.Soft), seconds(0).show(l.SoftFor)}, " ")
		}
		return []string{show("normal", s.NormalOutput), show(replica, s.ReplicaOutput), show("pubsub", s.PubSubOutput)}
	}
	return value{
		set:   setOutputLimits,
		get:   func(s *Settings) string { return strings.Join(classes(s, "slave"), " ") },
		lines: func(s *Settings) []string { return classes(s, "replica") },
	}
}

// setOutputLimits leaves alone the classes that are not named.
func setOutputLimits(s *Settings, given string) error {
	words := strings.Fields(given)
	if len(words)%4 != 0 {
		return redisError("Wrong number of arguments in buffer limit configuration.")
	}
	classes := map[string]*OutputLimit{"normal": &s.NormalOutput, "replica": &s.ReplicaOutput, "slave": &s.ReplicaOutput, "pubsub": &s.PubSubOutput}
	for group := range slices.Chunk(words, 4) {
		limit := classes[strings.ToLower(group[0])]
		if limit == nil {
			return redisError("Invalid client class specified in buffer limit configuration.")
		}
		hard, errHard := memory[int](0).parse(group[1])
		soft, errSoft := memory[int](0).parse(group[2])
		softFor, errFor := seconds(0).parse(group[3])
		if errors.Join(errHard, errSoft, errFor) != nil {
			return redisError("Error in hard, soft or soft_seconds setting in buffer limit configuration.")
		}
		*limit = OutputLimit{Hard: hard, Soft: soft, SoftFor: softFor}
	}
	return nil
}

func notifications() value {
	return value{
		set: setNotifications,
		// Redis shows no n beside A, but a file must keep it.
		get:   func(s *Settings) string { return strings.Replace(s.Notifications.letters(), "An", "A", 1) },
		lines: func(s *Settings) []string { return []string{directive.Quote(s.Notifications.letters())} },
	}
}

func setNotifications(s *Settings, given string) error {
	var n Notifications
	for _, letter := range given {
		switch bit := strings.IndexRune(eventClasses, letter); {
		case bit >= 0:
			n.Classes |= 1 << bit
		case letter == 'A':
			n.Classes |= 1<<len(commonClasses) - 1
		case letter == 'K':
			n.Keyspace = true
		case letter == 'E':
			n.Keyevent = true
		default:
			return redisError("Invalid event class character. Use 'Ag$lshzxeKEtmdn'.")
		}
	}
	s.Notifications = n
	return nil
}

func (n Notifications) letters() string {
	var letters []rune
	for _, letter := range commonClasses + "nKEm" {
		bit := strings.IndexRune(eventClasses, letter)
		if (letter == 'K' && n.Keyspace) || (letter == 'E' && n.Keyevent) || (bit >= 0 && n.Classes&(1<<bit) != 0) {
			letters = append(letters, letter)
		}
	}
	return strings.Replace(string(letters), commonClasses, "A", 1)
}
