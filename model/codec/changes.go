package codec

import (
	"encoding/binary"
	"encoding/json"

	"github.com/tartandb/tartan/model"
)

// AppendChangeBody appends all of a change but its kind, timestamp, key and cursor.
func AppendChangeBody(dst []byte, c *model.Change) []byte {
	switch c.Kind {
	case model.ChangeRow, model.ChangeCopy:
		var h writeEncoder
		return h.appendMutations(dst, c.Mutations)
	case model.ChangeDeleteRange, model.ChangeBackup:
		return AppendText(AppendText(dst, c.Keys.Start), c.Keys.End)
	case model.ChangeSchema:
		dst = appendCount(AppendText(AppendText(dst, c.Keys.Start), c.Keys.End), len(c.Dropped))
		for _, family := range c.Dropped {
			dst = AppendText(dst, family)
		}
		schema, _ := json.Marshal(c.Schema) // cannot fail: it holds only strings and numbers
		return AppendText(dst, String(schema))
	}
	return dst
}

// AppendChanges appends a list of changes.
func AppendChanges(dst []byte, changes []model.Change) []byte {
	dst = appendCount(dst, len(changes))
	for i := range changes {
		c := &changes[i]
		dst = binary.AppendVarint(append(dst, byte(c.Kind)), c.Timestamp)
		dst = AppendChangeBody(AppendText(AppendText(dst, c.Key), c.Cursor), c)
	}
	return dst
}

// ChangeDecoder unpacks changes, whose mutations share a few allocations and stay valid. The zero value is ready.
type ChangeDecoder struct{ writes WriteDecoder }

// DecodeBody fills in a change that has its kind.
func (d *ChangeDecoder) DecodeBody(c *model.Change, body string) error {
	r := NewReader(body)
	d.readBody(r, c)
	return r.Finish()
}

// DecodeChanges undoes AppendChanges.
func DecodeChanges(data string) ([]model.Change, error) {
	var d ChangeDecoder
	r := NewReader(data)
	count := r.Count()
	changes := make([]model.Change, 0, min(count, trustedCount))
	for ; count > 0 && r.Err() == nil; count-- {
		c := model.Change{Kind: model.ChangeKind(r.Byte()), Timestamp: r.Varint(), Key: r.Text(), Cursor: r.Text()}
		d.readBody(r, &c)
		changes = append(changes, c)
	}
	return changes, r.Finish()
}

func (d *ChangeDecoder) readBody(r *Reader, c *model.Change) {
	switch c.Kind {
	case model.ChangeRow, model.ChangeCopy:
		c.Mutations = d.writes.readMutations(r, r.Count())
		d.writes.history.reset()
	case model.ChangeDeleteRange, model.ChangeBackup:
		c.Keys = model.Range{Start: r.Text(), End: r.Text()}
	case model.ChangeSchema:
		c.Keys = model.Range{Start: r.Text(), End: r.Text()}
		for count := r.Count(); count > 0; count-- {
			c.Dropped = append(c.Dropped, r.Text())
		}
		if err := json.Unmarshal([]byte(r.Text()), &c.Schema); err != nil {
			r.Fail(model.ErrCorrupt.Errorf("encoded schema: %w", err))
		}
	case model.ChangeProgress, model.ChangeCopied:
	default:
		r.Fail(model.ErrCorrupt.Errorf("encoded change has the unknown kind %d", c.Kind))
	}
}
