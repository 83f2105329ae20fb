package region

import (
	"fmt"

	"github.com/tartandb/tartan/model"
)

// Refusal is an ErrUnavailable from a replica that did nothing for a request, which may go elsewhere.
type Refusal struct {
	Region uint64
	Reason string
}

func (r *Refusal) Error() string { return fmt.Sprintf("region %d %s", r.Region, r.Reason) }
func (r *Refusal) Unwrap() error { return model.ErrUnavailable }

const (
	reasonNotLeader = "is led by another node"
	reasonNoLeader  = "has no leader, since a majority of its replicas cannot be reached or is still electing one"
	reasonMoved     = "no longer holds these keys"
	reasonRenamed   = "belongs to a table that has been renamed"
	reasonPauseOver = "did not stay as it was between the pause of its writes and the cut"
	reasonMerging   = "is being merged with its neighbour"
	reasonClosed    = "is closed on this node"
	reasonChanging  = "is changing its leader or its members"
	reasonStalled   = "cannot commit: a majority of its replicas is not storing writes, and their disks may be full"
	reasonClockJump = "takes no writes while this node's clock is in question: it has jumped ahead by more than the table keeps rows. " +
		"Correct it, or restart the node if it is right"
	reasonDiskFull = "is on a full disk on this node, and is handing over to another"
	reasonClock    = "cannot be led by this node, whose clock is far from its peers'"
)
