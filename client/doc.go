// Package client is Tartan's Go API. [Dial] connects to a node or a cluster, and tartan.Open embeds a database; both
// return a [DB], so a program moves from one to the other by changing that line. Importing this package alone compiles
// no storage engine.
//
// A [Table] maps a row key, a family, a qualifier and a timestamp to a value. Keys, qualifiers and values are strings
// that may hold any bytes.
//
//   - Write with [Table.Apply], [Table.ApplyIf] and [Table.Increment], and load with a [BulkWriter].
//   - Read with [Table.Get], [Table.GetMany] and [Table.Scan], and run SQL with [DB.Query].
//   - Test rows with a [Condition], such as [AtLeast], in [Table.ApplyIf] and [Where].
//   - Map structs to rows with [Table.Save], [Table.Load] and [ScanAs], and change one safely with [Table.Update].
//   - Keep a 1:N relation in one row with a [Map], [SortedSet] or [List], or page through it with [Table.Page].
//   - Build keys that sort by several fields with [Key].
//
// Test errors with errors.Is. The client retries whatever is safe to retry, and never applies a write twice: a write
// that was sent and not answered is [ErrOutcomeUnknown], unless it has a token (see [Table.WithTokens]).
package client
