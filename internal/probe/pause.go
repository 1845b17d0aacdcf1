package probe

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
)

// commandThenInfo carries a Pause, an Unpause or a Park, which disconnect nobody.
func (n *node) commandThenInfo(ctx context.Context, line *line, reply *model.NodeReply, words ...any) error {
	line.dropIfKilled()
	return line.once(ctx, func(s *session) (err error) {
		command, info := redis.NewCmd(ctx, words...), redis.NewCmd(ctx, "INFO")
		if err := s.run(ctx, command, info); err != nil {
			return err
		}
		if err := command.Err(); err != nil {
			return err
		}
		reply.Info, err = readInfo(info)
		return err
	})
}
