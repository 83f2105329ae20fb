package region

import "github.com/tartandb/tartan/lsm"

// announcer tells the cluster when a region that this replica leads has changed. The driver's lock guards it.
type announcer struct {
	*status
	group *group
	tree  *lsm.Tree
	load  *loadMeter
	tell  func(Hint)
	last  Hint
}

func (a *announcer) hint(size int64) Hint {
	hint := Hint{
		Descriptor: *a.Descriptor(), Leader: a.Leader(), Term: a.group.state.Term, Applied: a.group.applied.Index,
		Bytes: size, SchemaVersion: a.tree.Schema().Version, ReadOnly: a.tree.Schema().ReadOnly,
	}
	if a.Leads() {
		hint.Load = a.load.rates()
	}
	return hint
}

func (a *announcer) announce(size int64) {
	if hint := a.hint(size); a.Leads() && hint.worthAnnouncing(&a.last) {
		a.last = hint
		a.tell(hint)
	}
}

// refresh announces any change but one of size.
func (a *announcer) refresh() { a.announce(a.last.Bytes) }

// QuietRate is the most requests a second that count as no load at all.
const QuietRate = 50

// worthAnnouncing ignores a size within an eighth of the last and a load within a third, so that a busy region is not announced
// every second.
func (h *Hint) worthAnnouncing(last *Hint) bool {
	resized := max(h.Bytes-last.Bytes, last.Bytes-h.Bytes) > max(last.Bytes/8, 64<<10)
	low, high := min(h.Load.Rate(), last.Load.Rate()), max(h.Load.Rate(), last.Load.Rate())
	reloaded := high > QuietRate && low < high*2/3
	return resized || reloaded || h.Generation != last.Generation || h.Term != last.Term || h.SchemaVersion != last.SchemaVersion
}
