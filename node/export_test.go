package node

// CatalogVoters returns the number of the catalog's voters, as far as this node has heard.
func (n *Node) CatalogVoters() int { return n.catalogVoters() }
