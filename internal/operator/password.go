package operator

import (
	"io"
	"os"
	"strings"

	"github.com/picket-ha/picket/internal/model"
)

const maxPasswordBytes = 16 << 10

// ReadPassword returns the one line of a file, or with no path the value of an environment variable.
func ReadPassword(path, variable string) (model.Secret, error) {
	if path == "" {
		return model.Secret(os.Getenv(variable)), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fail(exitError, "password file: %v", err)
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxPasswordBytes+1))
	if err != nil {
		return "", fail(exitError, "password file: %v", err)
	}
	password := strings.Trim(strings.TrimPrefix(string(content), "\ufeff"), "\r\n")
	if password == "" || len(content) > maxPasswordBytes || strings.Contains(password, "\n") {
		return "", fail(exitError, "password file %s must hold one line of at most %d bytes", path, maxPasswordBytes)
	}
	return model.Secret(password), nil
}
