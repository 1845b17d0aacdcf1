package settings

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/redisconf"
	"github.com/picket-ha/picket/internal/resp"
)

const (
	// maxDatabases bounds what an empty node allocates.
	maxDatabases   = 1 << 16
	minBacklogSize = 16 << 10
)

// format reads and shows one kind of value.
type format[T any] struct {
	parse func(string) (T, error)
	show  func(T) string
}

// field keeps a value in a field of Settings.
func field[T any](f format[T], at func(*Settings) *T) value {
	return value{
		set: func(s *Settings, given string) (err error) {
			*at(s), err = f.parse(given)
			return err
		},
		get: func(s *Settings) string { return f.show(*at(s)) },
	}
}

// kept keeps a value as the text that tidy makes of it.
func kept(name string, tidy func(string) (string, error)) value {
	return value{
		set: func(s *Settings, given string) (err error) {
			s.texts[name], err = tidy(given)
			return err
		},
		get: func(s *Settings) string { return s.texts[name] },
	}
}

// tidy returns a value as CONFIG GET would show it.
func (f format[T]) tidy(given string) (string, error) {
	parsed, err := f.parse(given)
	return f.show(parsed), err
}

func anyText(given string) (string, error) { return given, nil }

func text(parse func(string) (string, error)) format[string] {
	return format[string]{parse, func(held string) string { return held }}
}

func secret() format[model.Secret] {
	return format[model.Secret]{
		func(given string) (model.Secret, error) { return model.Secret(given), nil },
		func(held model.Secret) string { return string(held) },
	}
}

func yesNo() format[bool] {
	return format[bool]{
		func(given string) (bool, error) {
			yes := strings.EqualFold(given, "yes")
			if !yes && !strings.EqualFold(given, "no") {
				return false, errors.New("argument must be 'yes' or 'no'")
			}
			return yes, nil
		},
		func(yes bool) string {
			if yes {
				return "yes"
			}
			return "no"
		},
	}
}

// choice numbers its words from 0.
func choice[T ~uint8](words ...string) format[T] {
	return format[T]{
		func(given string) (T, error) {
			i := slices.Index(words, strings.ToLower(given))
			if i < 0 {
				return 0, notAmong(words...)
			}
			return T(i), nil
		},
		func(held T) string { return words[held] },
	}
}

func notAmong(words ...string) error {
	return errors.New("argument(s) must be one of the following: " + strings.Join(words, ", "))
}

type integer interface{ ~int | ~int64 | ~uint16 }

func decimal[T integer](n T) string { return strconv.FormatInt(int64(n), 10) }

func within[T integer](n, lowest, highest int64) (T, error) {
	if n < lowest || n > highest || int64(T(n)) != n {
		return 0, fmt.Errorf("argument must be between %d and %d inclusive", lowest, highest)
	}
	return T(n), nil
}

func number[T integer](lowest, highest int64) format[T] {
	return format[T]{func(given string) (T, error) {
		n, ok := resp.ParseInt([]byte(given))
		if !ok {
			return 0, errors.New("argument couldn't be parsed into an integer")
		}
		return within[T](n, lowest, highest)
	}, decimal[T]}
}

func seconds(lowest int64) format[time.Duration] {
	return format[time.Duration]{
		func(given string) (time.Duration, error) {
			n, err := number[int64](lowest, math.MaxInt32).parse(given)
			return time.Duration(n) * time.Second, err
		},
		func(held time.Duration) string { return decimal(held / time.Second) },
	}
}

// longestWait, about 25 days, leaves room for the multiples that timers take.
const longestWait = math.MaxInt32 * time.Millisecond

// millis is a time that reads back as it was given, even if it is cut to longestWait.
func millis(name string, place func(*Settings) *time.Duration) value {
	return value{
		set: func(s *Settings, given string) error {
			n, err := number[int64](0, math.MaxInt64).parse(given)
			s.texts[name], *place(s) = decimal(n), time.Duration(min(n, longestWait.Milliseconds()))*time.Millisecond
			return err
		},
		get: func(s *Settings) string { return s.texts[name] },
	}
}

// memory is a number of bytes, in which 1k is 1000 and 1kb is 1024.
func memory[T integer](lowest int64) format[T] {
	return format[T]{func(given string) (T, error) {
		unit := strings.TrimLeft(given, "0123456789")
		size := map[string]int64{"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30}[strings.ToLower(unit)]
		if size == 0 || unit == given {
			return 0, errors.New("argument must be a memory value")
		}
		n, err := strconv.ParseInt(strings.TrimSuffix(given, unit), 10, 64)
		if err != nil || n > math.MaxInt64/size {
			n = -1 // Out of every range.
		}
		return within[T](n*size, lowest, math.MaxInt64)
	}, decimal[T]}
}

func backlogSize() format[int] {
	return format[int]{func(given string) (int, error) {
		n, err := memory[int](1).parse(given)
		return max(n, minBacklogSize), err
	}, decimal[int]}
}

func logLevel() format[logging.Level] {
	return format[logging.Level]{func(given string) (logging.Level, error) {
		level, err := logging.ParseLevel(given)
		if err != nil {
			return level, notAmong("debug", "verbose", "notice", "warning", "nothing")
		}
		return level, nil
	}, logging.Level.String}
}

func logFormat() format[bool] {
	return format[bool]{redisconf.ParseLogFormat, func(asJSON bool) string {
		if asJSON {
			return "json"
		}
		return "legacy"
	}}
}

func bindList() format[[]string] {
	return format[[]string]{
		func(given string) ([]string, error) {
			addresses := strings.Fields(given)
			if len(addresses) == 0 {
				return nil, errors.New("needs at least one address")
			}
			return addresses, redisconf.CheckBind(addresses)
		},
		func(addresses []string) string { return strings.Join(addresses, " ") },
	}
}

// baseName is the name of something directly inside dir.
func baseName(name, kind string) format[string] {
	return text(func(given string) (string, error) {
		switch {
		case given == "":
			return "", fmt.Errorf("%s can't be empty", name)
		case strings.ContainsAny(given, `/\`) || given == "." || given == "..":
			return "", fmt.Errorf("%s can't be a path, just a %s", name, kind)
		}
		return redisconf.ParsePath(given)
	})
}
