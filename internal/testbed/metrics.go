package testbed

import (
	"fmt"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// Scrape returns the values at a /metrics URL, by their name and labels as they are written there.
func Scrape(t testing.TB, url string) map[string]float64 {
	t.Helper()
	status, text := Request(t, http.MethodGet, url, "")
	if status != http.StatusOK {
		t.Fatalf("%s answers %d: %s", url, status, text)
	}
	values := map[string]float64{}
	for line := range strings.Lines(text) {
		if space := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			must(t, err)
			values[line[:space]] = value
		}
	}
	return values
}

// AwaitMetrics waits until one scrape has all of these values.
func AwaitMetrics(t testing.TB, url string, want map[string]float64) {
	t.Helper()
	Retry(t, func() error {
		values := Scrape(t, url)
		for series, wanted := range want {
			if value, found := values[series]; !found || value != wanted {
				return fmt.Errorf("%s is %v (present: %t), want %v", series, value, found, wanted)
			}
		}
		return nil
	})
}

// Promtool runs Prometheus's checker, whose output is part of the error.
func Promtool(t testing.TB, input string, args ...string) error {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Binary(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("promtool %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return nil
}
