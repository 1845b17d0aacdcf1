package gossip

import (
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
)

// warningPeriod spaces warnings out: a wrong key fails again with every join.
const warningPeriod = time.Minute

// libraryLog passes memberlist's lines to zap. A log.Logger calls it one line at a time.
type libraryLog struct {
	logger   *zap.Logger
	warnedAt time.Time
}

func (l *libraryLog) Write(line []byte) (int, error) {
	level, text, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
	detail := zap.String("detail", strings.TrimPrefix(text, "memberlist: "))
	if (level == "[ERR]" || level == "[WARN]") && needsOperator(text) && time.Since(l.warnedAt) >= warningPeriod {
		l.warnedAt = time.Now()
		l.logger.Warn("gossip is misconfigured here or at a peer", detail)
	} else {
		l.logger.Debug("gossip", detail)
	}
	return len(line), nil
}

// needsOperator tells a wrong key or a copied ID from the errors that any dead peer causes.
func needsOperator(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc([]string{"encrypt", "decrypt", "conflicting address"}, func(sign string) bool {
		return strings.Contains(text, sign)
	})
}
