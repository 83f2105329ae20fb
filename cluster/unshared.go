package cluster

import "github.com/tartandb/tartan/region"

// unsharedBytes returns the size of the files on this node that some clones of a table use, and the table itself does not.
func unsharedBytes(host *region.Host, table uint64, clones []uint64) (bytes int64) {
	counted := map[uint64]bool{}
	for i, id := range append([]uint64{table}, clones...) {
		for _, replica := range host.TableReplicas(id) {
			for _, file := range replica.Tree().Files() {
				if i > 0 && !counted[file.Number] {
					bytes += file.Bytes
				}
				counted[file.Number] = true
			}
		}
	}
	return bytes
}
