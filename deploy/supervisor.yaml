# An example for: picket supervise supervisor.yaml
# Run three supervisors, on three hosts. Picket never writes to this file.
# docs/configuration.md describes every setting.

port: 26379

# Listen on an address that clients and the other supervisors can reach.
bind: [127.0.0.1]

# The password of clients, and of the other supervisors. PICKET_REQUIREPASS
# keeps it out of this file.
# requirepass: "a long random password"

# A user for applications, which may only find the primary and follow events.
# user:
#   - app on >password allchannels +ping +client|setname +client|setinfo +@pubsub -publish
#     +sentinel|get-master-addr-by-name +sentinel|master +sentinel|masters
#     +sentinel|replicas +sentinel|slaves +sentinel|sentinels

# TLS to clients, nodes and the other supervisors. Set port to 0 to serve only TLS.
# tls-port: 26380
# tls-replication: yes
# tls-cert-file: /etc/picket/supervisor.crt
# tls-key-file: /etc/picket/supervisor.key
# tls-ca-cert-file: /etc/picket/ca.crt

# Epochs, votes, the current primary and run-time changes. Put this on a disk that
# survives a restart. The default is this file's path with .state added.
# state-file: /var/lib/picket/supervisor.state

# An empty logfile is standard output. The format is text or json.
logfile: ""
loglevel: notice
log-format: text

# Gossip uses TCP and UDP on port + 1000. Give every supervisor the same key.
# gossip-join: ["10.0.0.2:27379", "10.0.0.3:27379"]
# gossip-key: "another long random password"

# The dashboard, metrics and HTTP API, on loopback unless http-bind says otherwise.
# http-port: 28379

# Post failovers to a URL. See docs/http.md.
# webhook: ["https://hooks.example/picket"]

# Behind NAT, the address at which the other supervisors reach this one.
# announce-ip: 203.0.113.7
# announce-port: 26379

# Allow host names, and give them to clients in place of addresses.
# resolve-hostnames: yes
# announce-hostnames: yes

groups:
  - name: mymaster
    # The primary. Replicas and the other supervisors are discovered.
    host: 127.0.0.1
    port: 6379
    # How many supervisors must see the primary down.
    quorum: 2
    # How long the primary may be silent. A shorter stall is never a failure.
    down-after-milliseconds: 5000
    # The shorter wait while its host refuses connections: the process is gone.
    crash-down-after-milliseconds: 500
    # Pause writes on a primary that is cut off, as they would be lost.
    # Leave it out while any Redis Sentinel watches the group.
    fence-isolated-master: yes
    failover-timeout: 60000
    # How many replicas may resynchronise with a new primary at once.
    parallel-syncs: 1
    # The login to the group's nodes.
    # auth-user: picket
    # auth-pass: "the nodes' password"
    # Programs to run on an event, and on a change of primary. See docs/scripts.md.
    # notification-script: /etc/picket/notify
    # client-reconfig-script: /etc/picket/reconfigure
