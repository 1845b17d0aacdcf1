// Package systemd reports a server's state to the service manager, and feeds its watchdog.
//
// Invariants: no method but Close waits for the manager, so any may be called
// under a lock; and the watchdog is fed only after the server has shown progress.
// Without $NOTIFY_SOCKET the Manager is nil, and its methods send nothing.
//
// The caller runs Watch beside the server, and calls Close before it exits.
package systemd
