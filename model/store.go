package model

import "context"

// Store is a Tartan database: a node in this process, or a client of one. It is safe for concurrent use. It validates
// every request, so a front end only translates. A table or family that does not exist is ErrNotFound.
type Store interface {
	Schema
	Types
	Clones
	Data
	Changes
	Bulk
	Operations
	Activity
}

// Schema creates, changes and lists tables. A change returns once every region of the table has it.
type Schema interface {
	// CreateTable starts a table with a region between each pair of splits. A name in use is ErrAlreadyExists.
	CreateTable(ctx context.Context, table Table, splits []string) (Table, error)
	// AlterTable reads the values of each column that it gives a type. One that does not fit is ErrFailedPrecondition.
	AlterTable(ctx context.Context, table string, alteration Alteration) (Table, error)
	DropTable(ctx context.Context, table string) error
	// DescribeTable and ListTables see every change that returned before they began. The list is sorted by name.
	DescribeTable(ctx context.Context, table string) (Table, error)
	ListTables(ctx context.Context) ([]Table, error)
}

// Types are the SQL types of a table's columns. Schema declares them, and those that are not declared are learned.
type Types interface {
	// Columns lists the columns with their types, by family and name. It reads the values of any that it must learn.
	Columns(ctx context.Context, table string) ([]ColumnType, error)
	// StateTypes records the types that an imported file gives its columns. One that has a learned type already takes a
	// type that holds both. It passes over a column that is declared or in an aggregate family, or whose name is not UTF-8.
	StateTypes(ctx context.Context, table string, columns []ColumnType) error
	// StatedTypes lists what StateTypes has recorded, by family and name. It reads no rows.
	StatedTypes(ctx context.Context, table string) ([]ColumnType, error)
}

// Data reads and writes rows.
type Data interface {
	// Write returns a result for each write, once it is durable. Each row succeeds or fails alone, and writes to one row
	// apply in order. An error means that the whole call was refused and nothing was written. The store keeps no
	// reference to the slices.
	Write(ctx context.Context, table string, writes []Write) ([]WriteResult, error)
	// DeleteRange removes the rows in keys, atomically in each region.
	DeleteRange(ctx context.Context, table string, keys Range) error
	// Read calls yield for each row in order, and for each piece of a row that is too wide for one Row. An error from
	// yield ends the read and is returned as it is. Row.Cells is reused after yield returns; its strings may be kept.
	Read(ctx context.Context, table string, read Read, yield func(Row) error) (ReadStats, error)
	// Query streams the result of a SQL statement. An error from yield ends it and is returned as it is.
	Query(ctx context.Context, query Query, yield func(QueryBatch) error) (QueryStats, error)
}

// Operations are an operator's calls. Each returns when its work is done.
type Operations interface {
	Flush(ctx context.Context, table string) error
	// Compact flushes, then rewrites each family as one sorted run under its current options.
	Compact(ctx context.Context, table string) error
	// Split makes key the start of a region. It does nothing if it is one already.
	Split(ctx context.Context, table, key string) error
	// Merge joins the region that starts at key to the one before. It does nothing if none starts there.
	Merge(ctx context.Context, table, key string) error
	// Usage lists the table's families by name, and last its history, if it has one, as HistoryUsage.
	Usage(ctx context.Context, table string) ([]FamilyUsage, error)
	// Regions lists the table's regions in key order. Keys that no node is known to hold appear as a region with the ID 0.
	Regions(ctx context.Context, table string) ([]Region, error)
	// Leaders gives just the start and the leader of each region, for routing. It answers from gossip, which may be behind.
	Leaders(ctx context.Context, table string) ([]Region, error)
	// CheckReplicas compares the contents of each region's replicas. A difference is ErrCorrupt.
	CheckReplicas(ctx context.Context, table string) error
	// RewindClock undoes a wrong clock that the table has followed into the future, once the nodes' clocks are right again.
	// Rows that only the jump had expired come back, for up to a day after it. It does nothing to a table that is on time.
	RewindClock(ctx context.Context, table string) error
	Nodes(ctx context.Context) ([]Node, error)
	// RemoveNode moves every replica off a node, and then bars it from the cluster.
	RemoveNode(ctx context.Context, id string) error
	DescribeCluster(ctx context.Context) (Cluster, error)
	// AlterCluster changes the settings that are given. It returns before replicas have been added or removed to match.
	AlterCluster(ctx context.Context, settings ClusterSettings) (Cluster, error)
}
