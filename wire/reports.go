package wire

import "github.com/tartandb/tartan/model"

// FromReadStats returns the message for the work behind a read.
func FromReadStats(s model.ReadStats) *ReadStats {
	return &ReadStats{RowsSeen: s.RowsSeen, CellsSeen: s.CellsSeen, BytesRead: s.BytesRead}
}

// Model undoes FromReadStats.
func (s *ReadStats) Model() model.ReadStats {
	return model.ReadStats{RowsSeen: s.RowsSeen, CellsSeen: s.CellsSeen, BytesRead: s.BytesRead}
}

// FromQueryStats returns the message for the work behind a query.
func FromQueryStats(s model.QueryStats) *QueryStats {
	return &QueryStats{
		BytesRead: s.BytesRead, BlocksRead: s.BlocksRead, BlocksSkipped: s.BlocksSkipped, RowsScanned: s.RowsScanned,
		RowsMerged: s.RowsMerged, Indexes: s.Indexes, Warnings: s.Warnings,
	}
}

// Model undoes FromQueryStats.
func (s *QueryStats) Model() model.QueryStats {
	return model.QueryStats{
		BytesRead: s.BytesRead, BlocksRead: s.BlocksRead, BlocksSkipped: s.BlocksSkipped, RowsScanned: s.RowsScanned,
		RowsMerged: s.RowsMerged, Indexes: s.Indexes, Warnings: s.Warnings,
	}
}

// FromUsage returns the message for a family's space.
func FromUsage(u model.FamilyUsage) *FamilyUsage {
	return &FamilyUsage{
		Name: u.Name, DiskBytes: u.DiskBytes, RawBytes: u.RawBytes, Files: int64(u.Files),
		Columns: Each(u.Columns, func(c model.ColumnUsage) *ColumnUsage {
			return &ColumnUsage{Qualifier: c.Qualifier, DiskBytes: c.DiskBytes, RawBytes: c.RawBytes, Encodings: c.Encodings}
		}),
		Layouts: Each(u.Layouts, func(c model.LayoutChoice) *LayoutChoice {
			return &LayoutChoice{Layout: string(c.Layout), Reason: c.Reason, Regions: int64(c.Regions)}
		}),
		Suggestions: Each(u.Suggestions, func(s model.Suggestion) *Suggestion {
			return &Suggestion{Column: s.Column, Carried: s.Carried, Lookups: s.Lookups, RowsScanned: s.RowsScanned}
		}),
	}
}

// Model undoes FromUsage.
func (u *FamilyUsage) Model() model.FamilyUsage {
	return model.FamilyUsage{
		Name: u.Name, DiskBytes: u.DiskBytes, RawBytes: u.RawBytes, Files: int(u.Files),
		Columns: Each(u.Columns, func(c *ColumnUsage) model.ColumnUsage {
			return model.ColumnUsage{Qualifier: c.Qualifier, DiskBytes: c.DiskBytes, RawBytes: c.RawBytes, Encodings: c.Encodings}
		}),
		Layouts: Each(u.Layouts, func(c *LayoutChoice) model.LayoutChoice {
			return model.LayoutChoice{Layout: model.Layout(c.Layout), Reason: c.Reason, Regions: int(c.Regions)}
		}),
		Suggestions: Each(u.Suggestions, func(s *Suggestion) model.Suggestion {
			return model.Suggestion{Column: s.Column, Carried: s.Carried, Lookups: s.Lookups, RowsScanned: s.RowsScanned}
		}),
	}
}

// FromRegion returns a region's message.
func FromRegion(r model.Region) *Region {
	return &Region{
		Id: r.ID, Start: r.Range.Start, End: r.Range.End, Leader: r.Leader, Replicas: r.Replicas, Bytes: r.Bytes,
		State: string(r.State), Load: FromLoad(r.Load),
	}
}

// Model undoes FromRegion.
func (r *Region) Model() model.Region {
	return model.Region{
		ID: r.Id, Range: model.Range{Start: r.Start, End: r.End}, Leader: r.Leader, Replicas: r.Replicas, Bytes: r.Bytes,
		State: model.RegionState(r.State), Load: r.Load.Model(),
	}
}

// FromLoad returns a load's message.
func FromLoad(l model.Load) *Load {
	return &Load{
		Reads: l.Reads, Writes: l.Writes,
		HotKeys: Each(l.HotKeys, func(k model.HotKey) *Load_HotKey { return &Load_HotKey{Key: k.Key, Rate: k.Rate} }),
	}
}

// Model undoes FromLoad.
func (l *Load) Model() model.Load {
	return model.Load{
		Reads: l.GetReads(), Writes: l.GetWrites(),
		HotKeys: Each(l.GetHotKeys(), func(k *Load_HotKey) model.HotKey { return model.HotKey{Key: k.Key, Rate: k.Rate} }),
	}
}

// FromNode returns a node's message.
func FromNode(n model.Node) *Node {
	return &Node{
		Id: n.ID, Http: n.HTTP, Grpc: n.GRPC, Gossip: n.Gossip, Zone: n.Zone, State: string(n.State),
		Regions: int64(n.Regions), Leaders: int64(n.Leaders), Bytes: n.Bytes, Version: int64(n.Version), Cluster: n.Cluster,
	}
}

// Model undoes FromNode.
func (n *Node) Model() model.Node {
	return model.Node{
		ID: n.Id, HTTP: n.Http, GRPC: n.Grpc, Gossip: n.Gossip, Zone: n.Zone, State: model.NodeState(n.State),
		Regions: int(n.Regions), Leaders: int(n.Leaders), Bytes: n.Bytes, Version: int(n.Version), Cluster: n.Cluster,
	}
}
