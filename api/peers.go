package api

import (
	"cmp"
	"context"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/resp"
)

// noCandidate stands for a candidate in a question that asks for no vote, and in an answer that has none.
const noCandidate = "*"

func (c *client) hearHello(ctx context.Context, args [][]byte) {
	if string(args[0]) != model.HelloChannel {
		c.reply.Error("ERR Only HELLO messages are accepted by Sentinel instances.")
		return
	}
	if hello, err := model.ParseHello(string(args[1])); err == nil {
		c.server.supervisor.Hear(ctx, hello)
	}
	c.reply.Int(1)
}

func (c *client) ask(ctx context.Context, args [][]byte) {
	host, port, candidate := args[0], args[1], string(args[3])
	_, portOK := resp.ParseInt(port)
	epoch, epochOK := resp.ParseInt(args[2])
	if !portOK || !epochOK {
		c.reply.Error("ERR value is not an integer or out of range")
		return
	}
	question := model.Question{Epoch: model.Epoch(epoch)}
	var addrErr, idErr error
	question.Primary, addrErr = model.ParseAddr(string(host), string(port))
	if candidate != noCandidate {
		question.Candidate, idErr = model.ParseSupervisorID(candidate)
	}
	if addrErr != nil || idErr != nil || epoch < 0 {
		writeAnswer(&c.reply, model.Answer{})
		return
	}
	c.replyLater(lateReply{answer: c.server.supervisor.Ask(ctx, question)})
}

func writeAnswer(w *resp.Writer, answer model.Answer) {
	w.Array(3)
	if answer.Down {
		w.Int(1)
	} else {
		w.Int(0)
	}
	w.BulkString(cmp.Or(string(answer.Vote.For), noCandidate))
	w.Int(int64(answer.Vote.Epoch))
}

// view is read late, so that it is never older than the votes before it.
func (c *client) view(_ context.Context, args [][]byte) {
	switch len(args) {
	case 0:
		writeMap(&c.reply, model.ViewFields(c.server.supervisor.Identity(), model.View{}))
	case 1:
		c.replyLater(lateReply{group: string(args[0])})
	default:
		c.reply.Error(wrongArity(viewCommand()))
	}
}

func writeView(w *resp.Writer, supervisor Supervisor, group string) {
	var view model.View
	if status, _ := supervisor.Group(group); status != nil {
		view = status.View
	}
	writeMap(w, model.ViewFields(supervisor.Identity(), view))
}

func (c *client) myID(context.Context, [][]byte) {
	c.reply.BulkString(string(c.server.supervisor.Identity().ID))
}
