package probe

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// maxAttempts bounds the tries of a request that is safe to repeat: on the
// idle connection, on a new one, and on another if a second CLIENT KILL or a
// dying process took that too.
const maxAttempts = 3

// line is a connection that is made when it is needed. One goroutine uses it at a time.
type line struct {
	endpoint *endpoint
	life     context.Context
	session  *session
}

// ready returns the session, connecting if there is none that can be used.
func (l *line) ready(ctx context.Context) (*session, error) {
	if l.session != nil && l.session.usable() {
		return l.session, nil
	}
	l.hangUp()
	var err error
	l.session, err = l.endpoint.connect(ctx, l.life, "cmd")
	return l.session, err
}

func (l *line) hangUp() {
	if l.session != nil {
		l.session.close()
		l.session = nil
	}
}

// dropIfKilled looks for an earlier CLIENT KILL, before a command that cannot be repeated.
func (l *line) dropIfKilled() {
	if l.session != nil && !l.session.quiet() {
		l.hangUp()
	}
}

// once does some work on the connection, and closes it at once if that spoils it.
func (l *line) once(ctx context.Context, work func(*session) error) error {
	s, err := l.ready(ctx)
	if err != nil {
		return err
	}
	if err = work(s); s.spoiled || err != nil && isNonsense(err) {
		l.hangUp()
	}
	return err
}

// repeatable is once for work that may run twice. It tries again if the server hung up.
func (l *line) repeatable(ctx context.Context, work func(*session) error) error {
	for attempt := 1; ; attempt++ {
		if err := l.once(ctx, work); attempt == maxAttempts || !hungUp(err) {
			return err
		}
	}
}

// ask sends one command that may run twice, and checks its reply.
func (l *line) ask(ctx context.Context, check func(*redis.Cmd) error, args ...any) error {
	return l.repeatable(ctx, func(s *session) error {
		cmd := redis.NewCmd(ctx, args...)
		if err := s.run(ctx, cmd); err != nil {
			return err
		}
		return check(cmd)
	})
}
