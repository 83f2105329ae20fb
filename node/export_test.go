package node

import "context"

// CatalogVoters returns the number of the catalog's voters, as far as this node has heard.
func (n *Node) CatalogVoters() int { return n.catalogVoters() }

// ForgetInCatalog removes a table's record and nothing else, as if this node's catalog had never heard of it.
func (n *Node) ForgetInCatalog(ctx context.Context, name string) error {
	record, err := n.catalog.table(ctx, name)
	if err == nil {
		_, err = n.catalog.swap(ctx, name, record, nil)
	}
	return err
}
