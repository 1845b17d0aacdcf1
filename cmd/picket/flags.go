package main

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/picket-ha/picket/internal/logging"
	"github.com/picket-ha/picket/internal/operator"
	"github.com/picket-ha/picket/internal/tlsconf"
)

const changeExitHelp = `

Exit status: 0 if it is done, 2 if it was refused or failed, 3 if its outcome is
unknown, and 1 if it could not be asked for.`

// operatorFlags are shared by the commands that talk to running supervisors.
type operatorFlags struct {
	supervisors                     []string
	passwordFile, nodePasswordFile  string
	user, caFile, certFile, keyFile string
	nodeUser                        string
	json, tls, nodeTLS              bool
	timeout                         time.Duration
}

func (f *operatorFlags) addTo(cmd *cobra.Command) {
	f.timeout = 30 * time.Second
	cmd.Flags().StringSliceVar(&f.supervisors, "supervisor", []string{"127.0.0.1:26379", "127.0.0.1:26380", "127.0.0.1:26381"}, "a supervisor's `host:port`; may be repeated")
	cmd.Flags().StringVar(&f.passwordFile, "password-file", "", "`file` with the supervisors' password (default: $PICKET_PASSWORD)")
	cmd.Flags().StringVar(&f.user, "user", "", "the supervisors' ACL user `name` (default: the default user)")
	f.addShared(cmd, "supervisors")
	cmd.ValidArgsFunction = f.completeNames
}

func (f *operatorFlags) addShared(cmd *cobra.Command, servers string) {
	cmd.Flags().BoolVar(&f.tls, "tls", false, "reach the "+servers+" over TLS; implied by --cacert and --cert")
	cmd.Flags().StringVar(&f.caFile, "cacert", "", "`file` with the CA to trust (default: the system's, and the host name is checked)")
	cmd.Flags().StringVar(&f.certFile, "cert", "", "`file` with a client certificate")
	cmd.Flags().StringVar(&f.keyFile, "key", "", "`file` with the client certificate's key")
	cmd.MarkFlagsRequiredTogether("cert", "key")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
}

func (f *operatorFlags) addNodePassword(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.nodePasswordFile, "node-password-file", "", "`file` with the nodes' password (default: $PICKET_NODE_PASSWORD)")
}

// addNodeAccess is for a command that asks both the supervisors and the nodes.
func (f *operatorFlags) addNodeAccess(cmd *cobra.Command) {
	f.addNodePassword(cmd)
	cmd.Flags().StringVar(&f.nodeUser, "node-user", "", "the nodes' ACL user `name` (default: the default user)")
	cmd.Flags().BoolVar(&f.nodeTLS, "node-tls", false, "reach the nodes over TLS, with --cacert, --cert and --key")
}

func (f *operatorFlags) addTimeout(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&f.timeout, "timeout", f.timeout, "how long to wait for the outcome")
}

func (f *operatorFlags) client() (client operator.Client, err error) {
	logging.RouteGoRedis(zap.NewNop())
	if client.Timeout = f.timeout; f.timeout <= 0 {
		return client, errors.New("--timeout must be above zero")
	}
	if len(f.supervisors) == 0 {
		return client, errors.New("--supervisor needs HOST:PORT")
	}
	for _, text := range f.supervisors {
		addr, err := operator.ParseAddr(text)
		if err != nil {
			return client, fmt.Errorf("--supervisor: %w", err)
		}
		if !slices.Contains(client.Supervisors, addr) {
			client.Supervisors = append(client.Supervisors, addr)
		}
	}
	if client.Password, err = operator.ReadPassword(f.passwordFile, "PICKET_PASSWORD"); err != nil {
		return client, err
	}
	if client.User = f.user; f.user != "" && client.Password == "" {
		return client, errors.New("--user needs a password, from --password-file or PICKET_PASSWORD")
	}
	if client.TLS, err = f.tlsConfig(); err != nil {
		return client, err
	}
	if client.NodePassword, err = operator.ReadPassword(f.nodePasswordFile, "PICKET_NODE_PASSWORD"); err != nil {
		return client, err
	}
	if client.NodeUser = f.nodeUser; f.nodeUser != "" && client.NodePassword == "" {
		return client, errors.New("--node-user needs a password, from --node-password-file or PICKET_NODE_PASSWORD")
	}
	if f.nodeTLS {
		client.NodeTLS, err = tlsconf.ForCommand(f.caFile, f.certFile, f.keyFile)
	}
	return client, err
}

// tlsConfig is nil unless a flag asks for TLS.
func (f *operatorFlags) tlsConfig() (*tls.Config, error) {
	if !f.tls && f.caFile == "" && f.certFile == "" {
		return nil, nil
	}
	return tlsconf.ForCommand(f.caFile, f.certFile, f.keyFile)
}

// print writes a result, or returns the failure that came in its place.
func (f *operatorFlags) print(cmd *cobra.Command, result fmt.Stringer, failure error) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	switch {
	case failure != nil && f.json:
		return errors.Join(failure, encoder.Encode(map[string]string{"error": failure.Error()}))
	case failure != nil:
		return failure
	case f.json:
		return encoder.Encode(result)
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), result)
	return err
}

func groupArgument(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
