package probe

import (
	"cmp"
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
)

// identify learns who is at the other end of a new connection.
func identify(ctx context.Context, s *session) (model.Identity, error) {
	view, myID := redis.NewCmd(ctx, "SENTINEL", model.ViewSubcommand), redis.NewCmd(ctx, "SENTINEL", "MYID")
	if err := s.run(ctx, view, myID); err != nil {
		return model.Identity{}, err
	}
	if !isUnknownSubcommand(view.Err()) {
		who, _, err := readPicketView(view)
		return who, err
	}
	if isUnknownSubcommand(myID.Err()) {
		return model.Identity{Kind: model.KindSentinel}, nil
	}
	text, err := replyAs[string](myID)
	if err != nil {
		return model.Identity{}, err
	}
	id, err := model.ParseSupervisorID(text)
	return model.Identity{Kind: model.KindSentinel, ID: id}, asNonsense(err)
}

func isUnknownSubcommand(err error) bool {
	return serverSaid(err, "ERR unknown subcommand", "ERR unknown sentinel subcommand")
}

func asNonsense(err error) error {
	if err == nil {
		return nil
	}
	return nonsense(err.Error())
}

// appendPeerCommands adds a request's commands, in the order that readPeerReply expects.
func appendPeerCommands(ctx context.Context, cmds []*redis.Cmd, s *session, kind model.Kind, request *model.PeerRequest) []*redis.Cmd {
	switch request.Op {
	case model.Greet:
		return append(cmds, s.publishCommand(ctx, request.Hello))
	case model.Ask:
		cmds = append(cmds, questionCommand(ctx, request.Question))
		if kind == model.KindPicket {
			return append(cmds, redis.NewCmd(ctx, "SENTINEL", model.ViewSubcommand, request.Group))
		}
		return append(cmds,
			redis.NewCmd(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", request.Group),
			redis.NewCmd(ctx, "SENTINEL", "MASTER", request.Group),
			redis.NewCmd(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", request.Group))
	default:
		return append(cmds, redis.NewCmd(ctx, "PING"))
	}
}

func questionCommand(ctx context.Context, question model.Question) *redis.Cmd {
	if question.Forget != "" {
		return redis.NewCmd(ctx, "SENTINEL", model.ConsentSubcommand, question.Group, string(question.Forget))
	}
	return redis.NewCmd(ctx, "SENTINEL", "is-master-down-by-addr",
		question.Primary.Host, question.Primary.PortText(), question.Epoch.String(), cmp.Or(string(question.Candidate), "*"))
}

func readPeerReply(reply *model.PeerReply, cmds []*redis.Cmd) (err error) {
	switch reply.Request.Op {
	case model.Greet:
		_, err = replyAs[int64](cmds[0])
	case model.Ask:
		if reply.Answer, err = readAnswer(cmds[0], reply.Request.Question); err != nil {
			return err
		}
		if reply.Identity.Kind == model.KindPicket {
			reply.Identity, reply.View, err = readPicketView(cmds[1])
		} else {
			reply.View, err = readSentinelView(cmds[1], cmds[2], cmds[3])
		}
	default:
		err = checkPong(cmds[0])
	}
	return err
}

// readConsent takes a Sentinel, which does not know the question, to say no.
func readConsent(cmd *redis.Cmd) (model.Answer, error) {
	if isUnknownSubcommand(cmd.Err()) {
		return model.Answer{}, nil
	}
	consent, err := replyAs[int64](cmd)
	return model.Answer{Consents: consent == 1}, err
}

func readAnswer(cmd *redis.Cmd, question model.Question) (model.Answer, error) {
	if question.Forget != "" {
		return readConsent(cmd)
	}
	parts, err := replyAs[[]any](cmd)
	if err != nil {
		return model.Answer{}, err
	}
	malformed := unexpectedReply("SENTINEL is-master-down-by-addr")
	if len(parts) != 3 {
		return model.Answer{}, malformed
	}
	down, hasDown := parts[0].(int64)
	votedFor, _ := parts[1].(string)
	epoch, hasEpoch := parts[2].(int64)
	id, idErr := model.ParseSupervisorID(votedFor)
	if !hasDown || !hasEpoch || down < 0 || down > 1 || epoch < 0 || idErr != nil && votedFor != "*" {
		return model.Answer{}, malformed
	}
	answer := model.Answer{Down: down == 1}
	if question.Candidate != "" {
		answer.Vote = model.Vote{Epoch: model.Epoch(epoch), For: id}
	}
	return answer, nil
}

// readFields reads an array of names and values in turn. It skips values that are not text.
func readFields(cmd *redis.Cmd) (map[string]string, error) {
	parts, err := replyAs[[]any](cmd)
	if err != nil {
		return nil, err
	}
	if len(parts)%2 != 0 {
		return nil, nonsense("reply has a name without a value")
	}
	fields := make(map[string]string, len(parts)/2)
	for i := 0; i < len(parts); i += 2 {
		name, _ := parts[i].(string)
		if value, isText := parts[i+1].(string); isText {
			fields[name] = value
		}
	}
	return fields, nil
}

func readPicketView(cmd *redis.Cmd) (model.Identity, model.View, error) {
	fields, err := readFields(cmd)
	if err != nil {
		return model.Identity{}, model.View{}, err
	}
	who, view, err := model.ParseViewFields(fields)
	return who, view, asNonsense(err)
}

// readSentinelView builds a view from SENTINEL MASTER and the address that was
// named just before and just after it.
//
// While a Sentinel repoints replicas, MASTER pairs the new config epoch with
// the old address, and only GET-MASTER-ADDR-BY-NAME has the new one. It can
// move on between two commands of a pipeline, so that address is believed only
// if it stood on both sides of the epoch.
func readSentinelView(before, group, after *redis.Cmd) (model.View, error) {
	if serverSaid(group.Err(), "ERR No such master", "ERR No such primary") {
		return model.View{}, nil
	}
	fields, err := readFields(group)
	if err != nil {
		return model.View{}, err
	}
	primary, primaryErr := model.ParseAddr(fields["ip"], fields["port"])
	epoch, epochErr := model.ParseEpoch(fields["config-epoch"])
	if err := errors.Join(primaryErr, epochErr); err != nil {
		return model.View{}, asNonsense(err)
	}
	view := model.View{Primary: primary, ConfigEpoch: epoch, Activity: sentinelActivity(fields["failover-state"])}
	if view.Activity != model.Repointing {
		return view, nil
	}
	first, firstErr := readAddr(before)
	second, secondErr := readAddr(after)
	if err := cmp.Or(firstErr, secondErr); err != nil {
		return model.View{}, err
	}
	if first != second {
		return model.View{}, nonsense("its primary changed while its view was being read")
	}
	view.Primary = first
	return view, nil
}

func sentinelActivity(failoverState string) model.Activity {
	switch failoverState {
	case "":
		return model.Idle
	case "wait_start":
		return model.Campaigning
	case "reconf_slaves", "update_config":
		return model.Repointing
	default:
		return model.Promoting
	}
}

func readAddr(cmd *redis.Cmd) (model.Addr, error) {
	parts, err := replyAs[[]any](cmd)
	if err != nil {
		return model.Addr{}, err
	}
	if len(parts) != 2 {
		return model.Addr{}, unexpectedReply("SENTINEL GET-MASTER-ADDR-BY-NAME")
	}
	host, _ := parts[0].(string)
	port, _ := parts[1].(string)
	addr, err := model.ParseAddr(host, port)
	return addr, asNonsense(err)
}
