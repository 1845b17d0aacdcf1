// Package metrics serves /metrics for supervisors and nodes.
//
// Values are read when a scrape asks, from state that exists anyway, so nothing
// here runs while a client's command does. docs/monitoring.md lists the names.
package metrics

import (
	"net/http"
	"runtime"
	"strconv"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/picket-ha/picket/internal/version"
)

const namespace = "picket"

// Sheet holds the values of one scrape. Adding one only appends, so a caller may do it under a lock.
type Sheet struct{ samples []sample }

// Label is a label's name and its value, which may be any text of a user's.
type Label struct{ Name, Value string }

type sample struct {
	name, help string
	kind       prometheus.ValueType
	value      float64
	labels     []Label
}

// Gauge takes the name without its picket_.
func (s *Sheet) Gauge(name, help string, value float64, labels ...Label) {
	s.samples = append(s.samples, sample{name, help, prometheus.GaugeValue, value, labels})
}

// Counter is Gauge for a value that only grows.
func (s *Sheet) Counter(name, help string, value float64, labels ...Label) {
	s.samples = append(s.samples, sample{name, help, prometheus.CounterValue, value, labels})
}

// Flag is Gauge for 0 or 1.
func (s *Sheet) Flag(name, help string, set bool, labels ...Label) {
	var value float64
	if set {
		value = 1
	}
	s.Gauge(name, help, value, labels...)
}

// Describe implements prometheus.Collector. It promises nothing, as the names depend on the state.
func (*Sheet) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (s *Sheet) Collect(out chan<- prometheus.Metric) {
	described := map[string]*prometheus.Desc{}
	for _, sample := range s.samples {
		var names, values []string
		for _, label := range sample.labels {
			names, values = append(names, label.Name), append(values, asText(label.Value))
		}
		if described[sample.name] == nil {
			described[sample.name] = prometheus.NewDesc(namespace+"_"+sample.name, sample.help, names, nil)
		}
		out <- prometheus.MustNewConstMetric(described[sample.name], sample.kind, sample.value, values...)
	}
}

// asText keeps the names of groups apart, since none has a comma. Prometheus takes only UTF-8.
func asText(value string) string {
	if utf8.ValidString(value) {
		return value
	}
	return strconv.Quote(value) + ", not UTF-8"
}

// Serve answers a scrape with the sheet, the process's own figures, and more.
func (s *Sheet) Serve(out http.ResponseWriter, request *http.Request, more ...prometheus.Collector) {
	s.Gauge("build_info", "Always 1, with the release.", 1, Label{"version", version.String()})
	s.Gauge("goroutines", "Goroutines that exist.", float64(runtime.NumGoroutine()))
	registry := prometheus.NewRegistry()
	registry.MustRegister(append(more, s, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: namespace}))...)
	// One series that is given twice, as when two names come to lead to one node, must not hide all the others.
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(out, request)
}
