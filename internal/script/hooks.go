package script

import "github.com/picket-ha/picket/internal/model"

// Notable reports whether an event is one that Sentinel gives to the notification script.
func Notable(event string) bool {
	switch event {
	case "+monitor", "-monitor", "+reset-master", "+set", "+paused", "-paused",
		"+sdown", "-sdown", "+odown", "-odown",
		"+new-epoch", "+try-failover", "+vote-for-leader", "+elected-leader",
		"+failover-state-select-slave", "+selected-slave", "+promoted-slave", "+failover-state-reconf-slaves",
		"+failover-end", "+failover-end-for-timeout", "+config-update-from", "+switch-master",
		"-failover-abort-slave-timeout", "-failover-abort-not-elected", "-failover-abort-no-good-slave":
		return true
	}
	return false
}

// Notify queues a call of a notification script, if there is one and the event is Notable.
func (r *Runner) Notify(path string, event model.Event) {
	if path != "" && Notable(event.Name) {
		r.enqueue(path, event.Name, event.Payload)
	}
}

// Reconfigure queues a call of a client-reconfig script, if there is one.
func (r *Runner) Reconfigure(path string, change model.Switch) {
	role := "observer"
	if change.Led {
		role = "leader"
	}
	if path != "" {
		r.enqueue(path, change.Group, role, "start", change.Old.Host, change.Old.PortText(), change.New.Host, change.New.PortText())
	}
}
