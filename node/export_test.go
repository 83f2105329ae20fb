package node

import "github.com/tartandb/tartan/region"

// CatalogVoters returns the number of the catalog's voters, as far as this node has heard.
func (n *Node) CatalogVoters() int {
	hint, _ := n.cluster.directory.Find(region.CatalogTable, region.Spot{})
	return len(hint.Voters())
}
