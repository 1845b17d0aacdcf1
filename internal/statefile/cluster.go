package statefile

import (
	"fmt"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/nodetable"
)

type clusterRecord struct {
	Nodes  []clusterNodeRecord `json:"nodes,omitempty"`
	Shards []groupRecord       `json:"shards,omitempty"`
}

type clusterNodeRecord struct {
	ID    string   `json:"id"`
	Addr  string   `json:"addr"`
	Shard anyBytes `json:"shard,omitempty"`
	Head  bool     `json:"head,omitempty"`
	Epoch int64    `json:"epoch,omitempty"`
}

func recordCluster(cluster *model.ClusterState) *clusterRecord {
	record := &clusterRecord{}
	for _, node := range cluster.Nodes {
		record.Nodes = append(record.Nodes, clusterNodeRecord{
			ID: string(node.ID), Addr: node.Addr.String(), Shard: anyBytes(node.Shard), Head: node.Head, Epoch: int64(node.Epoch),
		})
	}
	for _, shard := range cluster.Shards {
		record.Shards = append(record.Shards, recordGroup(shard))
	}
	return record
}

func (p *parser) cluster(r *clusterRecord) *model.ClusterState {
	cluster, ids, heads, shards := &model.ClusterState{}, map[string]bool{}, map[anyBytes]bool{}, map[anyBytes]bool{}
	for _, node := range r.Nodes {
		id, err := nodetable.ParseID[nodetable.ID](node.ID)
		p.note(err)
		if ids[node.ID] || node.Head && (heads[node.Shard] || node.Shard == "") {
			p.note(fmt.Errorf("node %.64q is listed twice, or is not the one head of a shard", node.ID))
		}
		ids[node.ID], heads[node.Shard] = true, heads[node.Shard] || node.Head
		cluster.Nodes = append(cluster.Nodes, model.KnownClusterNode{
			ID: model.ClusterNodeID(id), Addr: p.addr(node.Addr), Shard: string(node.Shard), Head: node.Head, Epoch: p.epoch(node.Epoch),
		})
	}
	for _, shard := range r.Shards {
		if shards[shard.Name] || shard.Cluster != nil {
			p.note(fmt.Errorf("shard %.64q is listed twice, or holds a cluster", shard.Name))
		}
		shards[shard.Name] = true
		cluster.Shards = append(cluster.Shards, p.group(shard))
	}
	return cluster
}
