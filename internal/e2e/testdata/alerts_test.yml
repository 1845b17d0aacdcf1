# Each alert must fire for what is named "ill", and for nothing else.
rule_files: [../../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{instance="ill",job="picket"}', values: 0+0x70}
      - {series: 'up{instance="other",job="web"}', values: 0+0x70}
      - {series: 'up{instance="well",job="picket"}', values: 1+0x70}
    alert_rule_test:
      - alertname: PicketTargetDown
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill, job: picket}
            exp_annotations:
              summary: ill does not answer scrapes
  - interval: 1m
    input_series:
      - {series: 'picket_group_up{group="ill",instance="a"}', values: 0+0x70}
      - {series: 'picket_group_up{group="ill",instance="b"}', values: 0+0x70}
      - {series: 'picket_group_up{group="well",instance="a"}', values: 0+0x70}
      - {series: 'picket_group_up{group="well",instance="b"}', values: 1+0x70}
      - {series: 'picket_group_up{group="well",instance="c"}', values: 1+0x70}
    alert_rule_test:
      - alertname: PicketGroupDown
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: critical, group: ill}
            exp_annotations:
              summary: ill has no working primary
              action: picket status says what holds the failover up.
  - interval: 1m
    input_series:
      - {series: 'picket_group_quorum_margin{group="ill",instance="a"}', values: -1+0x70}
      - {series: 'picket_group_quorum_margin{group="ill",instance="b"}', values: -1+0x70}
      - {series: 'picket_group_quorum_margin{group="well",instance="a"}', values: -1+0x70}
      - {series: 'picket_group_quorum_margin{group="well",instance="b"}', values: 0+0x70}
    alert_rule_test:
      - alertname: PicketQuorumLost
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: critical, group: ill}
            exp_annotations:
              summary: ill has too few supervisors to fail over
  - interval: 1m
    input_series:
      - {series: 'picket_group_quorum_margin{group="ill",instance="a"}', values: -1+0x70}
      - {series: 'picket_group_quorum_margin{group="ill",instance="b"}', values: 0+0x70}
      - {series: 'picket_group_quorum_margin{group="well",instance="a"}', values: 0+0x70}
      - {series: 'picket_group_quorum_margin{group="well",instance="b"}', values: 1+0x70}
    alert_rule_test:
      - alertname: PicketQuorumAtRisk
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, group: ill}
            exp_annotations:
              summary: ill cannot lose another supervisor
              action: Start the one that is down, or add one and run picket group forget.
  - interval: 1m
    input_series:
      - {series: 'picket_group_epoch{group="ill",instance="a"}', values: 3+0x70}
      - {series: 'picket_group_epoch{group="ill",instance="b"}', values: 4+0x70}
      - {series: 'picket_group_epoch{group="well",instance="a"}', values: 4+0x70}
      - {series: 'picket_group_epoch{group="well",instance="b"}', values: 4+0x70}
    alert_rule_test:
      - alertname: PicketSupervisorsDisagree
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, group: ill}
            exp_annotations:
              summary: A supervisor has missed a failover of ill
  - interval: 1m
    input_series:
      - {series: 'picket_group_replicas_linked{group="ill",instance="a"}', values: 0+0x70}
      - {series: 'picket_group_replicas_linked{group="ill",instance="b"}', values: 0+0x70}
      - {series: 'picket_group_replicas_linked{group="well",instance="a"}', values: 0+0x70}
      - {series: 'picket_group_replicas_linked{group="well",instance="b"}', values: 1+0x70}
    alert_rule_test:
      - alertname: PicketNoReplica
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: critical, group: ill}
            exp_annotations:
              summary: ill has no replica to fail over to
  - interval: 1m
    input_series:
      - {series: 'picket_group_replica_linked{group="ill",instance="a",node="r"}', values: 0+0x70}
      - {series: 'picket_group_replica_linked{group="ill",instance="b",node="r"}', values: 0+0x70}
      - {series: 'picket_group_replica_linked{group="well",instance="a",node="r"}', values: 0+0x70}
      - {series: 'picket_group_replica_linked{group="well",instance="b",node="r"}', values: 1+0x70}
    alert_rule_test:
      - alertname: PicketReplicaUnlinked
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, group: ill, node: r}
            exp_annotations:
              summary: r is not replicating ill
  - interval: 1m
    input_series:
      - {series: 'picket_group_replica_lag_bytes{group="ill",instance="a",node="r"}', values: 33554432+0x70}
      - {series: 'picket_group_replica_lag_bytes{group="ill",instance="b",node="r"}', values: 40000000+0x70}
      - {series: 'picket_group_replica_lag_bytes{group="well",instance="a",node="r"}', values: 40000000+0x70}
      - {series: 'picket_group_replica_lag_bytes{group="well",instance="b",node="r"}', values: 100+0x70}
    alert_rule_test:
      - alertname: PicketReplicaLagging
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, group: ill, node: r}
            exp_annotations:
              summary: r is 32MiB behind in ill
  - interval: 1m
    input_series:
      - {series: 'picket_failovers_total{group="ill",instance="a",outcome="switched"}', values: 0x60 1 2 3x9}
      - {series: 'picket_failovers_total{group="well",instance="a",outcome="switched"}', values: 0x60 1 2x10}
    alert_rule_test:
      - alertname: PicketFailoversRepeating
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, group: ill}
            exp_annotations:
              summary: ill keeps changing its primary
              action: picket history gives the reasons.
  - interval: 1m
    input_series:
      - {series: 'picket_group_warnings{group="ill",instance="a"}', values: 0+0x70}
      - {series: 'picket_group_warnings{group="ill",instance="b"}', values: 1+0x70}
      - {series: 'picket_group_warnings{group="well",instance="a"}', values: 0+0x70}
      - {series: 'picket_group_warnings{group="well",instance="b"}', values: 0+0x70}
    alert_rule_test:
      - alertname: PicketGroupWarning
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, group: ill}
            exp_annotations:
              summary: Something could keep ill from failing over
              action: picket doctor names it, and the fix.
  - interval: 1m
    input_series:
      - {series: 'picket_group_paused{group="ill",instance="a"}', values: 1+0x70}
      - {series: 'picket_group_paused{group="well",instance="a"}', values: 0x30 1x40}
    alert_rule_test:
      - alertname: PicketGroupPaused
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, group: ill}
            exp_annotations:
              summary: Failover of ill is still paused
              action: picket group resume ends the pause.
  - interval: 1m
    input_series:
      - {series: 'picket_node_ready{instance="ill"}', values: 0+0x70}
      - {series: 'picket_node_ready{instance="well"}', values: 1x65 0x5}
    alert_rule_test:
      - alertname: PicketNodeNotReady
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill}
            exp_annotations:
              summary: ill cannot serve
              action: Its /readyz says why.
  - interval: 1m
    input_series:
      - {series: 'picket_node_rdb_save_failed{instance="ill"}', values: 0+0x70}
      - {series: 'picket_node_aof_write_failed{instance="ill"}', values: 1+0x70}
      - {series: 'picket_node_aof_rewrite_failed{instance="ill"}', values: 0+0x70}
      - {series: 'picket_node_rdb_save_failed{instance="well"}', values: 0+0x70}
      - {series: 'picket_node_aof_write_failed{instance="well"}', values: 0+0x70}
      - {series: 'picket_node_aof_rewrite_failed{instance="well"}', values: 0+0x70}
    alert_rule_test:
      - alertname: PicketNodeCannotPersist
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: critical, instance: ill}
            exp_annotations:
              summary: ill cannot write to its disk
  - interval: 1m
    input_series:
      - {series: 'picket_node_memory_used_bytes{instance="ill"}', values: 95+0x70}
      - {series: 'picket_node_memory_limit_bytes{instance="ill",policy="noeviction"}', values: 100+0x70}
      - {series: 'picket_node_memory_used_bytes{instance="cache"}', values: 95+0x70}
      - {series: 'picket_node_memory_limit_bytes{instance="cache",policy="allkeys-lru"}', values: 100+0x70}
      - {series: 'picket_node_memory_used_bytes{instance="unlimited"}', values: 95+0x70}
      - {series: 'picket_node_memory_limit_bytes{instance="unlimited",policy="noeviction"}', values: 0+0x70}
    alert_rule_test:
      - alertname: PicketNodeMemoryFull
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill}
            exp_annotations:
              summary: ill is near maxmemory, where it refuses writes
  - interval: 1m
    input_series:
      - {series: 'picket_node_clients{instance="ill"}', values: 95+0x70}
      - {series: 'picket_node_clients_limit{instance="ill"}', values: 100+0x70}
      - {series: 'picket_node_clients{instance="well"}', values: 50+0x70}
      - {series: 'picket_node_clients_limit{instance="well"}', values: 100+0x70}
    alert_rule_test:
      - alertname: PicketNodeClientsFull
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill}
            exp_annotations:
              summary: ill is near maxclients
  - interval: 1m
    input_series:
      - {series: 'picket_node_durability_committed_members{instance="ill"}', values: 2+0x70}
      - {series: 'picket_node_primary{instance="ill"}', values: 1+0x70}
      - {series: 'picket_node_durability_committed_members{instance="well"}', values: 3+0x70}
      - {series: 'picket_node_primary{instance="well"}', values: 1+0x70}
      - {series: 'picket_node_durability_committed_members{instance="replica"}', values: 0+0x70}
      - {series: 'picket_node_primary{instance="replica"}', values: 0+0x70}
    alert_rule_test:
      - alertname: PicketTooFewMembers
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, instance: ill}
            exp_annotations:
              summary: The group of ill has too few members to survive the loss of one
  - interval: 1m
    input_series:
      - {series: 'picket_node_cluster_up{instance="ill"}', values: 0+0x70}
      - {series: 'picket_node_cluster_up{instance="well"}', values: 1+0x70}
    alert_rule_test:
      - alertname: PicketClusterDown
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: critical, instance: ill}
            exp_annotations:
              summary: ill finds its cluster down
