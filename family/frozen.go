package family

import (
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// frozenCursor reads the layers under a Frozen rule as one layer.
//
// If a rule that kept one version is loosened to keep three, the old versions 20 and 10 may both still be on disk. This cursor
// yields only 20, so 10 stays hidden, and later writes add versions above it.
type frozenCursor struct {
	merge    Merge
	versions VersionFilter
	row      string
	inner    *layer.Key // the merge's head
	from     layer.Key  // of the last Seek; the merge may be reading up to it, to rank the versions after it
}

func (c *frozenCursor) reset(frozen *Frozen, older []Layer, access *layer.Access) {
	c.merge.Reset(older, access)
	c.versions.Reset(Retention{Rule: &frozen.Rule, Now: frozen.Clock}, model.TimeRange{}, model.AllVersions)
}

func (c *frozenCursor) Err() error { return c.merge.Err() }

func (c *frozenCursor) Before(key layer.Key, skip int) (layer.Key, bool) {
	return c.merge.Before(key, skip)
}

func (c *frozenCursor) Seek(key layer.Key) *layer.Key {
	c.from = key
	if c.versions.ranks && key.Timestamp >= 0 {
		key = layer.ColumnStart(key.Row, key.Qualifier)
	}
	c.versions.StartRow()
	c.inner = c.merge.Seek(key)
	return c.head()
}

func (c *frozenCursor) head() *layer.Key {
	if c.inner != nil && c.inner.Less(&c.from) {
		return &c.from
	}
	return c.inner
}

func (c *frozenCursor) Take(cells []model.Cell, limit *layer.Key, most int) ([]model.Cell, *layer.Key) {
	if c.inner.Row != c.row {
		c.row = c.inner.Row
		c.versions.StartRow()
	}
	start, early := len(cells), c.inner.Less(&c.from)
	if early {
		limit = &c.from
	}
	cells, c.inner = c.versions.Take(&c.merge, c.row, cells, limit, most)
	if early {
		cells = cells[:start]
	}
	return cells, c.head()
}
