package persist

import "github.com/picket-ha/picket/internal/metrics"

// Measure adds to a scrape what Info says.
func (m *Manager) Measure(sheet *metrics.Sheet) {
	s, r := &m.saves, &m.rewrites
	sheet.Gauge("node_rdb_unsaved_changes", "Changes since the last save.", float64(m.host.Changes()-s.changes))
	sheet.Gauge("node_rdb_last_save_timestamp_seconds", "When the last save succeeded, or the node started.", float64(s.succeeded.Unix()))
	sheet.Flag("node_rdb_saving", "Whether a save is running.", s.running != nil)
	sheet.Flag("node_rdb_save_failed", "Whether the last save failed.", s.failed)
	sheet.Flag("node_aof_enabled", "Whether the node writes an AOF.", m.logging)
	sheet.Flag("node_aof_rewriting", "Whether a rewrite is running.", r.running != nil)
	sheet.Flag("node_aof_rewrite_failed", "Whether the last rewrite failed.", r.failures > 0)
	sheet.Flag("node_aof_write_failed", "Whether the last write to the AOF failed.", m.logFailure != nil)
	if m.logging {
		sheet.Gauge("node_aof_size_bytes", "The size of the AOF.", float64(m.aofSize()))
	}
}
