package probe

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
)

// commandThenInfo carries a command that disconnects nobody.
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

// park makes a node the replica of nobody. It owes no rewrite: a restart should undo it.
func (n *node) park(ctx context.Context, line *line, reply *model.NodeReply) error {
	// Given a name, the node would block on its resolver at each attempt to connect.
	host := n.endpoint.locate().Host
	if !reply.Request.DropReplicas {
		return n.commandThenInfo(ctx, line, reply, "SLAVEOF", host, "0")
	}
	change := roleChange{host: host, port: "0", victims: []string{"slave"}}
	return change.perform(ctx, line, reply)
}
