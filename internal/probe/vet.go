package probe

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/picket-ha/picket/internal/model"
)

// need is a command that a supervisor may have to send, and what its refusal costs.
type need struct {
	name, cost string
	words      []any
}

func needs(self model.Addr, inCluster bool) []need {
	const (
		noRole  = "it can be neither promoted nor repointed"
		noPause = "writers get errors during a switchover, and it cannot be fenced"
		noHello = "supervisors cannot find each other through it"
	)
	sight := []need{
		{"INFO", "its role and its data cannot be seen", []any{"INFO"}},
		{"PING", "its health cannot be seen", []any{"PING"}},
	}
	common := []need{
		{"SCRIPT KILL", "a script that blocks it cannot be stopped", []any{"SCRIPT", "KILL"}},
		{"PUBLISH", noHello, []any{"PUBLISH", model.HelloChannel, ""}},
		{"SUBSCRIBE", noHello, []any{"SUBSCRIBE", model.HelloChannel}},
	}
	if inCluster {
		const noView = "its view of the cluster cannot be seen"
		return slices.Concat(sight, []need{
			{"CLUSTER NODES", noView, []any{"CLUSTER", "NODES"}},
			{"CLUSTER INFO", noView, []any{"CLUSTER", "INFO"}},
			{"CLUSTER FAILOVER", "only the cluster can promote it", []any{"CLUSTER", "FAILOVER"}},
		}, common)
	}
	return slices.Concat([]need{
		{"SLAVEOF", noRole, []any{"SLAVEOF", "NO", "ONE"}},
		{"SLAVEOF", noRole, []any{"SLAVEOF", self.Host, "0"}},
	}, sight, []need{
		{"CONFIG REWRITE", "it may restart in an old role", []any{"CONFIG", "REWRITE"}},
		{"CLIENT KILL", "its clients stay connected when its role changes", killCommand("normal")},
		{"CLIENT PAUSE", noPause, []any{"CLIENT", "PAUSE", 1, "WRITE"}},
		{"CLIENT UNPAUSE", "a pause of its writes lasts until it times out", []any{"CLIENT", "UNPAUSE"}},
	}, common)
}

// bar is a command that a node would not accept.
type bar struct{ name, reason, cost string }

func describeRefusals(refusals []bar) (text string, names []string) {
	var sentences []string
	for _, r := range slices.Compact(refusals) {
		sentences, names = append(sentences, r.name+" "+r.reason+", so "+r.cost), append(names, r.name)
	}
	return strings.Join(sentences, "; "), names
}

// vet finds the commands that a node would refuse, by queueing them in a
// transaction that is never run: a node checks names and permissions as it queues.
// The caller closes the connection, which discards them.
func vet(ctx context.Context, s *session, inCluster bool) ([]bar, error) {
	open, findings, err := openTransaction(ctx, s)
	if err != nil || !open {
		return findings, err
	}
	wanted := needs(s.target, inCluster)
	cmds := make([]*redis.Cmd, len(wanted))
	for i, need := range wanted {
		cmds[i] = redis.NewCmd(ctx, need.words...)
	}
	if err := s.run(ctx, cmds...); err != nil {
		return nil, err
	}
	for i, need := range wanted {
		if need.name == "SCRIPT KILL" && s.access.spell("SCRIPT") == "SCRIPT" && serverSaid(cmds[i].Err(), unknownCommand) {
			continue // A node without scripts, such as Picket's, has none to kill.
		}
		// LOADING, BUSY, OOM and the like pass by themselves, and come only after those checks.
		if reason := whyBarred(cmds[i].Err()); reason != "" {
			findings = append(findings, bar{need.name, reason, need.cost})
		}
	}
	return findings, nil
}

// openTransaction tries EXEC on an empty transaction, and starts another.
// Unless it reports true, any further command would really run.
func openTransaction(ctx context.Context, s *session) (open bool, findings []bar, err error) {
	first, exec, second := redis.NewCmd(ctx, "MULTI"), redis.NewCmd(ctx, "EXEC"), redis.NewCmd(ctx, "MULTI")
	if err := s.run(ctx, first, exec, second); err != nil {
		return false, nil, err
	}
	const notAtomic = "its role does not change in one step with the disconnection of its clients"
	if reason := whyBarred(first.Err()); reason != "" {
		return false, []bar{{"MULTI", reason, notAtomic + ", and no other command can be checked"}}, nil
	}
	if reason := whyBarred(exec.Err()); reason != "" {
		findings = append(findings, bar{"EXEC", reason, notAtomic})
	}
	if second.Val() == "OK" || first.Val() == "OK" && serverSaid(exec.Err(), unknownCommand) {
		return true, findings, nil
	}
	return false, nil, cmp.Or(second.Err(), unexpectedReply("MULTI"))
}

// whyBarred is empty unless the error says that the command will never be accepted.
func whyBarred(err error) string {
	switch {
	case serverSaid(err, "NOPERM", "EXECABORT Transaction discarded because of: NOPERM"):
		return "is denied by the ACL"
	case serverSaid(err, unknownCommand, "ERR unknown subcommand"):
		return "is unknown or renamed"
	default:
		return ""
	}
}
