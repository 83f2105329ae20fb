package region

import "github.com/tartandb/tartan/lsm"

// announcer tells the cluster when a region that this replica leads has changed. The driver's lock guards it.
type announcer struct {
	*status
	group *group
	tree  *lsm.Tree
	tell  func(Hint)
	last  Hint
}

func (a *announcer) hint(size int64) Hint {
	return Hint{
		Descriptor: *a.Descriptor(), Leader: a.Leader(), Term: a.group.state.Term, Applied: a.group.applied.Index,
		Bytes: size, SchemaVersion: a.tree.Schema().Version,
	}
}

func (a *announcer) announce(size int64) {
	if hint := a.hint(size); a.Leads() && hint.worthAnnouncing(&a.last) {
		a.last = hint
		a.tell(hint)
	}
}

// refresh announces any change but one of size.
func (a *announcer) refresh() { a.announce(a.last.Bytes) }

// worthAnnouncing ignores a size within an eighth of the last, so that a region which takes writes is not announced every second.
func (h *Hint) worthAnnouncing(last *Hint) bool {
	resized := max(h.Bytes-last.Bytes, last.Bytes-h.Bytes) > max(last.Bytes/8, 64<<10)
	return resized || h.Generation != last.Generation || h.Term != last.Term || h.SchemaVersion != last.SchemaVersion
}
