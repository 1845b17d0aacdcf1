package probe

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
)

// giveOrder sends an order to a node with majority durability, and reads its INFO.
// Such a node disconnects its own clients.
func (n *node) giveOrder(ctx context.Context, line *line, reply *model.NodeReply) error {
	line.dropIfKilled()
	var words []any
	for _, word := range reply.Request.Order.Words(reply.Request.Op) {
		words = append(words, word)
	}
	order, info := redis.NewCmd(ctx, words...), redis.NewCmd(ctx, "INFO")
	mayHaveRun := false
	err := line.once(ctx, func(s *session) error {
		if err := s.run(ctx, order, info); err != nil {
			mayHaveRun = !isServerError(err)
			return err
		}
		text, err := replyAs[string](order)
		if mayHaveRun = text == "OK"; err == nil && !mayHaveRun {
			return unexpectedReply("PICKET")
		}
		return err
	})
	if mayHaveRun && reply.Request.Op != model.Fence {
		n.oweRewrite()
	}
	if err == nil {
		reply.Info, err = readInfo(info)
	}
	return err
}
