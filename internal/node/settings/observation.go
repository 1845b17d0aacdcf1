package settings

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Observation has the directives of SLOWLOG and LATENCY.
type Observation struct {
	// SlowMicros is slowlog-log-slower-than, where -1 is off, and SlowEntries slowlog-max-len.
	SlowMicros  int64
	SlowEntries int
	// SpikeMillis is latency-monitor-threshold, where 0 is off.
	SpikeMillis int64
	// Histograms is latency-tracking, and Percentiles those that INFO gives of them.
	Histograms  bool
	Percentiles []float64
}

func observationRows() []row {
	count := number[int](0, math.MaxInt64)
	return []row{
		{"slowlog-log-slower-than", "10000", 0, field(number[int64](-1, math.MaxInt64), func(s *Settings) *int64 { return &s.Observation.SlowMicros })},
		{"slowlog-max-len", "128", 0, field(count, func(s *Settings) *int { return &s.Observation.SlowEntries })},
		{"latency-monitor-threshold", "0", 0, field(number[int64](0, math.MaxInt64), func(s *Settings) *int64 { return &s.Observation.SpikeMillis })},
		{"latency-tracking", "yes", 0, field(yesNo(), func(s *Settings) *bool { return &s.Observation.Histograms })},
		{"latency-tracking-info-percentiles", "50 99 99.9", list, field(percentiles(), func(s *Settings) *[]float64 { return &s.Observation.Percentiles })},
		{"tracking-table-max-keys", "1000000", 0, field(count, func(s *Settings) *int { return &s.MaxTrackedKeys })},
	}
}

func percentiles() format[[]float64] {
	return format[[]float64]{
		func(given string) (percents []float64, _ error) {
			for word := range strings.FieldsSeq(given) {
				percent, err := strconv.ParseFloat(word, 64)
				if err != nil || math.IsNaN(percent) {
					return nil, errors.New("Invalid latency-tracking-info-percentiles parameters") //nolint:staticcheck // Redis's text.
				}
				if percent < 0 || percent > 100 {
					return nil, errors.New("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]")
				}
				percents = append(percents, percent)
			}
			return percents, nil
		},
		func(percents []float64) string {
			words := make([]string, len(percents))
			for i, percent := range percents {
				words[i] = strconv.FormatFloat(percent, 'f', -1, 64)
			}
			return strings.Join(words, " ")
		},
	}
}

// Knows reports whether name is a directive, and whether its value may be a login or a part of one.
func (s *Settings) Knows(name string) (known, secret bool) {
	r := s.table.find(name)
	if r == nil {
		return false, false
	}
	secrets := []string{"requirepass", "user", "masterauth", "masteruser", "tls-key-file-pass", "tls-client-key-file-pass"}
	return true, slices.Contains(secrets, r.name())
}
