# Alert rules for Prometheus. docs/monitoring.md explains them.
# They expect jobs whose names start with "picket", and group names that are unique within a job.
groups:
  - name: picket-supervisors
    rules:
      - alert: PicketTargetDown
        expr: up{job=~"picket.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes"
      - alert: PicketGroupDown
        # One supervisor that is cut off does not page anybody.
        expr: avg by (job, group) (picket_group_up) <= 0.5
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.group }} has no working primary"
          action: picket status says what holds the failover up.
      - alert: PicketQuorumLost
        expr: max by (job, group) (picket_group_quorum_margin) < 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.group }} has too few supervisors to fail over"
      - alert: PicketQuorumAtRisk
        expr: max by (job, group) (picket_group_quorum_margin) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} cannot lose another supervisor"
          action: Start the one that is down, or add one and run picket group forget.
      - alert: PicketSupervisorsDisagree
        expr: max by (job, group) (picket_group_epoch) != min by (job, group) (picket_group_epoch)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A supervisor has missed a failover of {{ $labels.group }}"
      - alert: PicketNoReplica
        expr: max by (job, group) (picket_group_replicas_linked) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.group }} has no replica to fail over to"
      - alert: PicketReplicaUnlinked
        expr: max by (job, group, node) (picket_group_replica_linked) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is not replicating {{ $labels.group }}"
      - alert: PicketReplicaLagging
        expr: min by (job, group, node) (picket_group_replica_lag_bytes) > 16 * 1024 * 1024
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is {{ $value | humanize1024 }}B behind in {{ $labels.group }}"
      - alert: PicketFailoversRepeating
        expr: max by (job, group) (increase(picket_failovers_total{outcome="switched"}[15m])) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} keeps changing its primary"
          action: picket history gives the reasons.
      - alert: PicketGroupWarning
        expr: max by (job, group) (picket_group_warnings) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Something could keep {{ $labels.group }} from failing over"
          action: picket doctor names it, and the fix.
      - alert: PicketGroupPaused
        expr: max by (job, group) (picket_group_paused) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Failover of {{ $labels.group }} is still paused"
          action: picket group resume ends the pause.

  - name: picket-nodes
    rules:
      - alert: PicketNodeNotReady
        expr: picket_node_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot serve"
          action: Its /readyz says why.
      - alert: PicketNodeCannotPersist
        expr: picket_node_rdb_save_failed + picket_node_aof_write_failed + picket_node_aof_rewrite_failed > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its disk"
      - alert: PicketNodeMemoryFull
        # A cache is meant to be full.
        expr: picket_node_memory_used_bytes / ignoring (policy) (picket_node_memory_limit_bytes{policy="noeviction"} > 0) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is near maxmemory, where it refuses writes"
      - alert: PicketNodeClientsFull
        expr: picket_node_clients / picket_node_clients_limit > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is near maxclients"
      - alert: PicketTooFewMembers
        expr: picket_node_durability_committed_members < 3 and picket_node_primary == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The group of {{ $labels.instance }} has too few members to survive the loss of one"
      - alert: PicketClusterDown
        expr: picket_node_cluster_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} finds its cluster down"
