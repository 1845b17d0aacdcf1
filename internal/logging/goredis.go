package logging

import (
	"context"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
)

// RouteGoRedis sends go-redis's messages, such as one for each failed dial, to
// the debug level. The setting is process-wide: call it before making a client.
func RouteGoRedis(logger *zap.Logger) {
	redis.SetLogger(goRedisLogger{logger.Named("go-redis").Sugar()})
}

type goRedisLogger struct{ logger *zap.SugaredLogger }

func (l goRedisLogger) Printf(_ context.Context, format string, args ...any) {
	l.logger.Debugf(format, args...)
}
