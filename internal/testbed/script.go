package testbed

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Script writes a shell script and returns its path.
func Script(t testing.TB, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "hook.sh")
	// A child forked now would hold the file open for writing, and nobody could run it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700))
	return path
}

// RecordingScript returns a script that notes its arguments in a file of its working directory.
func RecordingScript(t testing.TB, file string) string {
	t.Helper()
	return Script(t, `IFS='|'; printf '%s\n' "$*" >>`+file)
}

// Recorded returns the arguments of each run of a RecordingScript by this process.
func (p *Process) Recorded(file string) (runs [][]string) {
	p.t.Helper()
	text, err := os.ReadFile(filepath.Join(p.Dir, file))
	if !errors.Is(err, os.ErrNotExist) {
		must(p.t, err)
	}
	for line := range strings.Lines(string(text)) {
		runs = append(runs, strings.Split(strings.TrimSuffix(line, "\n"), "|"))
	}
	return runs
}
