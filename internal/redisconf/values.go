package redisconf

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/picket-ha/picket/internal/model"
)

const maxBindAddresses = 16

// ErrUnsupported marks a valid value that Picket cannot honour. It counts only
// on the line that wins, so a flag can switch off what a shared file asks for.
var ErrUnsupported = errors.New("not supported")

// CheckBind checks the values of a bind directive.
func CheckBind(values []string) error {
	if len(values) > maxBindAddresses {
		return fmt.Errorf("takes at most %d addresses", maxBindAddresses)
	}
	for _, value := range values {
		if host := strings.TrimPrefix(value, "-"); host != "*" && host != "::*" {
			if _, err := ParseHost(host); err != nil {
				return err
			}
		}
	}
	return nil
}

// ParseLogFormat reads log-format.
func ParseLogFormat(text string) (asJSON bool, err error) {
	switch strings.ToLower(text) {
	case "json":
		return true, nil
	case "text", "legacy": // Valkey calls its text format legacy.
		return false, nil
	case "logfmt":
		return false, fmt.Errorf("logfmt is %w: use text or json", ErrUnsupported)
	}
	return false, errors.New("must be text or json")
}

// ParsePath checks the text of a path, and does not look at the disk.
func ParsePath(text string) (string, error) {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", errors.New("the path holds a control character")
	}
	return text, nil
}

// ParseHost reads an IP address or a host name.
func ParseHost(text string) (string, error) {
	addr, err := model.ParseAddr(text, "1")
	return addr.Host, err
}

// ParseOptionalHost is ParseHost that also takes the empty text.
func ParseOptionalHost(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	return ParseHost(text)
}

// ExistingDirectory returns the absolute path of a directory.
func ExistingDirectory(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", errors.New(path + " is not a directory")
	}
	return filepath.Abs(path)
}

// SameFile reports whether two paths name one file. Outputs may share a device, such as /dev/null.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA != nil || errB != nil {
		return filepath.Clean(a) == filepath.Clean(b)
	}
	return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
}
