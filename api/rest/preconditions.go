package rest

import (
	"encoding/base64"
	"encoding/binary"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// An entity tag holds a row's digest and the columns that were read for it. So a write's If-Match becomes a condition on just
// those columns, with no state on the server, and a read of one small family does not make a write look at a wide one.

const errPreconditionFailed model.Code = "precondition_failed"

func entityTag(columns []model.Columns, digest uint64) string {
	tag := binary.AppendUvarint(codec.AppendColumns(make([]byte, 0, 32), columns), digest)
	return `"` + base64.RawURLEncoding.EncodeToString(tag) + `"`
}

// maxEntityTagBytes keeps a tag within the 4 KiB that proxies allow for the headers of a reply.
const maxEntityTagBytes = 3 << 10

// finishTagged ends the reply to a get. One that has begun was too large to wait for its tag.
func (c *call) finishTagged(tag string) error {
	if c.reply.begun || len(tag) > maxEntityTagBytes {
		return c.reply.finish()
	}
	c.reply.writer.Header()["Etag"] = []string{tag}
	for _, known := range c.request.Header["If-None-Match"] {
		if strings.Contains(known, tag) {
			return c.reply.notModified()
		}
	}
	return c.reply.finish()
}

// precondition returns what If-Match and If-None-Match ask of the row, or nil.
func (c *call) precondition() (*model.Condition, error) {
	match, noneMatch := c.request.Header["If-Match"], c.request.Header["If-None-Match"]
	switch {
	case match != nil && noneMatch != nil:
		return nil, model.ErrInvalid.Errorf("a write takes If-Match or If-None-Match, not both")
	case match != nil:
		return matchesAny(match)
	case noneMatch != nil:
		condition, err := matchesAny(noneMatch)
		return model.Not(condition), err
	}
	return nil, nil
}

// refusePrecondition is for the changes that cannot honour one, and would otherwise overwrite what it was meant to guard.
func (c *call) refusePrecondition() error {
	if c.request.Header["If-Match"] != nil || c.request.Header["If-None-Match"] != nil {
		return model.ErrInvalid.Errorf("If-Match and If-None-Match apply only to a write to one row")
	}
	return nil
}

// matchesAny reads a list of tags. A proxy that compresses a reply marks its tag as weak, though it says no less of the row.
func matchesAny(lists []string) (*model.Condition, error) {
	var conditions []*model.Condition
	for tag := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if tag = strings.TrimSpace(tag); tag == "*" {
			return model.IfRowExists(), nil
		}
		data, err := base64.RawURLEncoding.DecodeString(strings.Trim(strings.TrimPrefix(tag, "W/"), `"`))
		r := codec.NewReader(string(data))
		columns, digest := codec.ReadColumns(r), r.Uvarint()
		if err != nil || r.Finish() != nil {
			return nil, errPreconditionFailed.Errorf("%s is not an ETag that a get of a row gave, so nothing was changed", model.Quote(tag))
		}
		conditions = append(conditions, model.IfUnchanged(columns, digest))
	}
	return model.Or(conditions...), nil
}
