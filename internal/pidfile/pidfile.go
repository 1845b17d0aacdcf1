// Package pidfile keeps a server's process ID in a file while it runs.
package pidfile

import (
	"os"
	"strconv"

	"go.uber.org/zap"
)

// File is a pid file. With an empty Path it does nothing.
type File struct {
	Path    string
	Logger  *zap.Logger
	written bool
}

// Write only warns if it fails, as Redis does: stock configs name a path that only root can write.
func (f *File) Write() {
	if f.Path == "" {
		return
	}
	err := os.WriteFile(f.Path, []byte(strconv.Itoa(os.Getpid())+"\n"), 0o644)
	if f.written = err == nil; err != nil {
		f.Logger.Warn("cannot write the pid file", zap.Error(err))
	}
}

// Remove deletes the file if this process wrote it. One that failed to start leaves the running one's alone.
func (f *File) Remove() {
	if f.written {
		_ = os.Remove(f.Path)
	}
}
