package shard

import "github.com/ramjet/ramjet/access"

// Permission returns what it takes to read or write the collection. Spaces that only members use are for those who manage the cluster.
func (n Name) Permission(a access.Action) access.Permission {
	switch n.Space {
	case Maps:
		return access.Map(n.Text, a)
	case Caches:
		return access.Cache(n.Text, a)
	case ReplicatedMaps:
		return access.ReplicatedMap(n.Text, a)
	case Lists:
		return access.List(n.Text, a)
	}
	return access.Cluster(access.Manage)
}
