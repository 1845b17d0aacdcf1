package diagnosis

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/picket-ha/picket/internal/operator/snapshot"
)

func list(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

func addrs(nodes []snapshot.Node) (all []string) {
	for _, node := range nodes {
		all = append(all, node.Addr)
	}
	return all
}

func hostOf(addr string) string { return addr[:max(strings.LastIndexByte(addr, ':'), 0)] }

func byteSize(n int64) string {
	switch {
	case n >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
	case n >= 1<<10:
		return fmt.Sprintf("%.1f KiB", float64(n)/(1<<10))
	default:
		return fmt.Sprintf("%d bytes", n)
	}
}

// IsPlainWord reports whether a shell, and then picket's flags, take the text as one argument and as it is.
func IsPlainWord(text string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:/@+"
	return text != "" && text[0] != '-' && strings.Trim(text, plain) == ""
}

func shellWord(text string) string {
	if IsPlainWord(text) {
		return text
	}
	quoted := "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	if strings.HasPrefix(text, "-") {
		return "-- " + quoted
	}
	return quoted
}

// owner is the name that settings go by: a shard's are its cluster's.
func (g *group) owner() string { return shellWord(cmp.Or(g.Cluster, g.Name)) }

func (g *group) setCommand(option string, value any) string {
	return fmt.Sprintf("picket group set %s %s %v", g.owner(), option, value)
}

func onNodes(settings string) string {
	return "On each, run CONFIG SET " + settings + ", and then CONFIG REWRITE"
}
