package console_test

import (
	"github.com/chromedp/chromedp"

	"github.com/tartandb/tartan/internal/proctest"
)

// loseNodes kills the nodes of a cluster one by one, while its page is open.
func loseNodes(b *browser) {
	first := proctest.StartMember(b.T, nil, "--zone", "east", "--election-timeout", "500ms")
	second := proctest.StartMember(b.T, first, "--zone", "west", "--election-timeout", "500ms")
	third := proctest.StartMember(b.T, first, "--zone", "north", "--election-timeout", "500ms")
	first.Run("table", "create", "orders", "--family", "f", "--split", "g", "--split", "p")
	b.do(chromedp.Navigate(first.URL() + "/#page=cluster"))
	b.see("The cluster is serving.", "3 regions", "west · "+second.HTTP)
	b.count(".map .healthy", 3)
	b.count(".map .leader, .map .follower", 9)

	third.Kill()
	b.see("The cluster is serving, with fewer copies", "1 of 3 nodes is down", "3 under-replicated", "dead")
	b.count(".map .under_replicated", 3)
	b.count(".map .lost", 3)
	b.count(".map .leader", 3)
	b.photograph("dead-node")

	second.Kill()
	b.see("The cluster is not serving.", "2 of 3 nodes are down", "catalog has lost its majority")
	b.do(chromedp.Navigate(first.URL())) // the first page needs the catalog, so it gives way to this one
	b.see("The cluster is not serving.", "Overview", "3 unavailable")
	b.count(`nav a[href="#table=orders"]`, 1)
	b.count(".map .unavailable", 3)
	b.count(".map .lost", 6)
	b.count(".map .leader", 0)
	b.photograph("lost-majority")

	first.Kill()
	b.see("unknown", "This node does not answer")
	b.count(".stale", 1)
}
