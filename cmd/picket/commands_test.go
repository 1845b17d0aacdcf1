package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/picket-ha/picket/internal/testbed"
)

func leaves(cmd *cobra.Command) (all []*cobra.Command) {
	for _, child := range cmd.Commands() {
		all = append(all, leaves(child)...)
	}
	if all == nil {
		return []*cobra.Command{cmd}
	}
	return all
}

func TestOperatorCommandsAreFitForScripts(t *testing.T) {
	servers := []string{"picket up", "picket supervise", "picket node", "picket config export"}
	for _, cmd := range leaves(rootCommand()) {
		path := cmd.CommandPath()
		if slices.Contains(servers, path) {
			continue
		}
		if cmd.Flag("json") == nil || !strings.Contains(cmd.Long, "Exit status:") {
			t.Errorf("%s lacks --json, or its help the exit status", path)
		}
		if path == "picket drill" || strings.HasPrefix(path, "picket cluster ") {
			continue // They ask no supervisor.
		}
		if flag := cmd.Flag("supervisor"); flag == nil || flag.DefValue != "[127.0.0.1:26379,127.0.0.1:26380,127.0.0.1:26381]" {
			t.Errorf("%s does not find picket up by default", path)
		}
	}
}

func output(t *testing.T, args ...string) string {
	var out, ignored strings.Builder
	root := rootCommand()
	root.SetOut(&out)
	root.SetErr(&ignored)
	root.SetArgs(args)
	_ = root.ExecuteContext(t.Context())
	return out.String()
}

func TestCompletion(t *testing.T) {
	primary := testbed.Start(t, testbed.Redis)
	replica := testbed.Start(t, testbed.Redis, primary.ReplicaOf())
	testbed.Eventually(t, "the replica to link", func() bool { return primary.Info("connected_slaves") == "1" })
	monitor := func(name string) string {
		return fmt.Sprintf("sentinel monitor %s %s %d 1", name, testbed.Host, primary.Port)
	}
	supervisor := testbed.Start(t, testbed.PicketSupervisor, monitor("cache"), monitor("queue"), monitor("c$(date)"))
	const noFiles, files, folders = ":4", ":0", ":16"
	for typed, want := range map[string]string{
		"doctor ASK ":                 "cache queue " + noFiles,
		"status ASK c":                "cache " + noFiles,
		"status ASK cache ":           noFiles,
		"history ASK cache q":         "queue " + noFiles,
		"switchover ASK cache --to ":  replica.Addr() + " " + noFiles,
		"member remove ASK cache ":    replica.Addr() + " " + noFiles,
		"group forget ASK cache ":     supervisor.Addr() + " " + noFiles,
		"doctor ASK --password-file ": files,
		"group pause ASK q":           "queue " + noFiles,
		"group add ASK ":              noFiles,
		"doctor ASK --sample ":        noFiles,
		"drill --durability ":         "async majority " + noFiles,
		"drill --dir ":                folders,
		"cluster check ":              noFiles,
		"supervise ":                  files,
	} {
		args := strings.Split("__complete "+strings.Replace(typed, "ASK", "--supervisor="+supervisor.Addr(), 1), " ")
		testbed.Retry(t, func() error {
			if got := strings.Join(strings.Fields(output(t, args...)), " "); got != want {
				return fmt.Errorf("%q is completed by %q, not %q", typed, got, want)
			}
			return nil
		})
	}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		if !strings.Contains(output(t, "completion", shell), "__complete") {
			t.Errorf("there is no script for %s", shell)
		}
	}
}
