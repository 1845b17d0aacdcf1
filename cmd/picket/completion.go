package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/picket-ha/picket/internal/diagnosis"
	"github.com/picket-ha/picket/internal/drill"
	"github.com/picket-ha/picket/internal/operator"
)

// completionPatience keeps a supervisor that hangs from hanging the shell.
const completionPatience = time.Second

// completeTree has a shell offer file names only where the help names a file or a folder.
func completeTree(cmd *cobra.Command) {
	if cmd.ValidArgsFunction == nil && !cmd.HasSubCommands() && !strings.Contains(cmd.Use, "FILE") {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		// Both fail only for a flag that already has its own completion.
		switch kind, _ := pflag.UnquoteUsage(flag); kind {
		case "file":
		case "folder":
			_ = cmd.MarkFlagDirname(flag.Name)
		default:
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.NoFileCompletions)
		}
	})
	for _, child := range cmd.Commands() {
		completeTree(child)
	}
}

// completeNames offers what the usage line calls for at this argument: a GROUP, a CLUSTER, or one of a group's servers.
func (f *operatorFlags) completeNames(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	usage, place := strings.Fields(cmd.Use)[1:], ""
	if len(args) < len(usage) || len(usage) > 0 && strings.Contains(usage[len(usage)-1], "...") {
		place = usage[min(len(args), len(usage)-1)]
	}
	var words []string
	switch {
	case strings.Contains(place, "FILE"):
		return nil, cobra.ShellCompDirectiveDefault
	case cmd.Name() == "add": // Its group does not exist yet.
	case strings.Contains(place, "CLUSTER"):
		names := f.names(cmd, "")
		words = append(names.Groups, names.Owners...)
	case strings.Contains(place, "GROUP") && cmd.Parent().Name() == "group" && cmd.Name() != "forget":
		words = f.names(cmd, "").Owners
	case strings.Contains(place, "GROUP"):
		words = f.names(cmd, "").Groups
	case strings.Contains(place, "|ID") && cmd.Name() == "forget":
		words = f.names(cmd, groupArgument(args)).Voters
	case strings.Contains(place, "|ID"):
		words = f.names(cmd, groupArgument(args)).Replicas
	}
	return offer(words, typed)
}

func (f *operatorFlags) completeReplicas(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return offer(f.names(cmd, groupArgument(args)).Replicas, typed)
}

func (f *operatorFlags) names(cmd *cobra.Command, group string) operator.Names {
	client, err := f.client()
	if err != nil {
		return operator.Names{}
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
	defer cancel()
	return client.Names(ctx, group)
}

// offer leaves out any word that a shell's completion script might expand or split.
func offer(words []string, typed string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(words))), func(word string) bool {
		return !strings.HasPrefix(word, typed) || !diagnosis.IsPlainWord(word)
	}), cobra.ShellCompDirectiveNoFileComp
}

func completeDrill(cmd *cobra.Command) {
	fixed := func(flag string, words []string, how cobra.ShellCompDirective) {
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp|how)) // The flags exist.
	}
	fixed("server", []string{drill.Picket, "redis", "valkey"}, 0)
	fixed("durability", []string{"async", "majority"}, 0)
	fixed("fault", drill.FaultNames(), 0)
	for flag, names := range map[string][]string{"set": drill.GroupSettingNames(), "node-set": drill.NodeSettingNames()} {
		for i := range names {
			names[i] += "="
		}
		fixed(flag, names, cobra.ShellCompDirectiveNoSpace)
	}
}
