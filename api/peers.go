package api

import (
	"cmp"
	"context"

	"github.com/picket-ha/picket/internal/acl"
	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/resp"
	"github.com/picket-ha/picket/internal/session"
)

// noCandidate stands for a candidate in a question that asks for no vote, and in an answer that has none.
const noCandidate = "*"

// TakesAnyHello reports whether anyone who can reach the port may send it a hello, with no password or secret name.
func (s *Server) TakesAnyHello() bool {
	publish := s.commands.byName["publish"]
	user, _ := s.accounts.find(acl.DefaultName)
	_, allowed := s.accounts.catalog.Check(user, publish.request([][]byte{[]byte(model.HelloChannel)}))
	return allowed && s.Open() && s.commands.byWord[publish.name] == publish
}

func (c *client) hearHello(ctx context.Context, args [][]byte) error {
	if string(args[0]) != model.HelloChannel {
		return refusal("ERR Only HELLO messages are accepted by Sentinel instances.")
	}
	if hello, err := model.ParseHello(string(args[1])); err == nil {
		c.server.supervisor.Hear(ctx, hello)
	}
	c.reply.Int(1)
	return nil
}

func (c *client) ask(ctx context.Context, args [][]byte) error {
	host, port, candidate := args[0], args[1], string(args[3])
	_, portOK := resp.ParseInt(port)
	epoch, epochOK := resp.ParseInt(args[2])
	if !portOK || !epochOK {
		return session.ErrNotInteger
	}
	question := model.Question{Epoch: model.Epoch(epoch)}
	var addrErr, idErr error
	question.Primary, addrErr = model.ParseAddr(string(host), string(port))
	if candidate != noCandidate {
		question.Candidate, idErr = model.ParseSupervisorID(candidate)
	}
	if addrErr == nil && idErr == nil && epoch >= 0 {
		c.replyLater(lateReply{answer: c.server.supervisor.Ask(ctx, question), write: writeAnswer})
	} else {
		writeAnswer(&c.reply, model.Answer{})
	}
	return nil
}

func (c *client) consent(ctx context.Context, args [][]byte) error {
	voter, err := model.ParseSupervisorID(string(args[1]))
	if err != nil {
		return err
	}
	c.replyLater(lateReply{
		answer: c.server.supervisor.Ask(ctx, model.Question{Group: string(args[0]), Forget: voter}),
		write:  func(w *resp.Writer, answer model.Answer) { writeBit(w, answer.Consents) },
	})
	return nil
}

func writeAnswer(w *resp.Writer, answer model.Answer) {
	w.Array(3)
	writeBit(w, answer.Down)
	w.BulkString(cmp.Or(string(answer.Vote.For), noCandidate))
	w.Int(int64(answer.Vote.Epoch))
}

// view is read late, so that it is never older than the votes before it.
func (c *client) view(_ context.Context, args [][]byte) error {
	switch len(args) {
	case 0:
		writeMap(&c.reply, model.ViewFields(c.server.supervisor.Identity(), model.View{}))
	case 1:
		c.replyLater(lateReply{group: string(args[0])})
	default:
		return wrongArity(viewCommand)
	}
	return nil
}

func writeView(w *resp.Writer, supervisor Supervisor, group string) {
	var view model.View
	if status, _ := supervisor.Group(group); status != nil {
		view = status.View
	}
	writeMap(w, model.ViewFields(supervisor.Identity(), view))
}

func (c *client) myID(context.Context, [][]byte) error {
	c.reply.BulkString(string(c.server.supervisor.Identity().ID))
	return nil
}
