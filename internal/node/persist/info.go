package persist

import (
	"strconv"
	"time"
)

// Info returns the fields of INFO persistence that follow those about loading.
func (m *Manager) Info() [][2]string {
	s, r := &m.saves, &m.rewrites
	var saving, rewriting *time.Duration
	if s.running != nil {
		saving = new(time.Since(s.running.started))
	}
	if r.running != nil {
		rewriting = new(time.Since(r.running.started))
	}
	fields := [][2]string{
		{"rdb_changes_since_last_save", number(m.host.Changes() - s.changes)},
		{"rdb_bgsave_in_progress", bit(saving != nil)},
		{"rdb_last_save_time", number(s.succeeded.Unix())},
		{"rdb_last_bgsave_status", outcome(s.failed)},
		{"rdb_last_bgsave_time_sec", seconds(s.took)},
		{"rdb_current_bgsave_time_sec", seconds(saving)},
		{"rdb_saves", number(s.count)},
		{"aof_enabled", bit(m.logging)},
		{"aof_rewrite_in_progress", bit(rewriting != nil)},
		{"aof_rewrite_scheduled", bit(r.scheduled || m.logging && m.journal == nil)},
		{"aof_last_rewrite_time_sec", seconds(r.took)},
		{"aof_current_rewrite_time_sec", seconds(rewriting)},
		{"aof_last_bgrewrite_status", outcome(r.failures > 0)},
		{"aof_rewrites", number(r.count)},
		{"aof_rewrites_consecutive_failures", number(int64(r.failures))},
		{"aof_last_write_status", outcome(m.logFailure != nil)},
	}
	if !m.logging {
		return fields
	}
	return append(fields, [][2]string{
		{"aof_current_size", number(m.aofSize())},
		{"aof_base_size", number(r.baseSize)},
		{"aof_pending_rewrite", bit(r.scheduled)},
		{"aof_buffer_length", number(m.Buffered())},
	}...)
}

// Buffered returns the bytes that have yet to be written to the AOF.
func (m *Manager) Buffered() int64 {
	if m.journal == nil {
		return 0
	}
	return m.journal.backlog()
}

func number(n int64) string { return strconv.FormatInt(n, 10) }

func bit(set bool) string {
	if set {
		return "1"
	}
	return "0"
}

func outcome(failed bool) string {
	if failed {
		return "err"
	}
	return "ok"
}

func seconds(d *time.Duration) string {
	if d == nil {
		return "-1"
	}
	return number(int64(*d / time.Second))
}
