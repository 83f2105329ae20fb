package shape

import (
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"github.com/tartandb/tartan/model"
)

// AppendChange appends a change as one object. One that is inert is written as no more than its cursor.
func (e Encoding) AppendChange(dst []byte, c *model.Change) []byte {
	dst = append(dst, '{')
	if c.Key != "" {
		dst = append(e.AppendBytes(append(dst, `"key":`...), c.Key), ',')
	}
	if !c.Inert() {
		dst = append(strconv.AppendInt(append(dst, `"timestamp":`...), c.Timestamp, 10), ',')
	}
	switch c.Kind {
	case model.ChangeCopy:
		dst = append(dst, `"copy":true,`...)
		fallthrough
	case model.ChangeRow:
		dst = append(dst, `"mutations":[`...)
		for i := range c.Mutations {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = append(e.appendResolved(dst, &c.Mutations[i], c.Timestamp), '}')
		}
		dst = append(dst, "],"...)
	case model.ChangeDeleteRange:
		dst = append(e.appendRange(append(dst, `"deleted":{`...), c.Keys), "},"...)
	case model.ChangeSchema:
		if len(c.Dropped) > 0 {
			dst = Append(append(dst, `"dropped":{"families":`...), c.Dropped)
			dst = append(e.appendRange(append(dst, ','), c.Keys), "},"...)
		}
	case model.ChangeCopied:
		dst = append(dst, `"copied":true,`...)
	}
	return append(append(append(dst, `"cursor":"`...), c.Cursor...), `"}`...)
}

// appendResolved appends a set or a delete, but for its closing brace. Those that a request can make are written as there.
func (e Encoding) appendResolved(dst []byte, m *model.Mutation, timestamp int64) []byte {
	number := func(name string, n int64) { dst = strconv.AppendInt(append(dst, name...), n, 10) }
	switch {
	case m.Kind == model.MutationSet:
		dst = e.AppendBytes(append(e.appendColumnName(append(dst, `{"set":`...), m), `,"value":`...), m.Value)
		if m.Timestamp != timestamp {
			number(`,"timestamp":`, m.Timestamp)
		}
	case m.Kind == model.MutationDeleteRow:
		dst = append(dst, `{"delete_row":true`...)
	case m.Kind == model.MutationDeleteVersions && m.Times.End == m.Times.Start+1:
		dst = e.appendColumnName(append(dst, `{"delete":`...), m)
		number(`,"timestamp":`, m.Times.Start)
	case m.Kind == model.MutationDeleteVersions && m.Times != (model.TimeRange{}):
		dst = e.appendColumnName(append(dst, `{"delete_versions":`...), m)
		if number(`,"start":`, m.Times.Start); m.Times.End != 0 {
			number(`,"end":`, m.Times.End)
		}
	case m.Kind == model.MutationDeleteVersions || m.Qualifiers().Single():
		dst = e.appendColumnName(append(dst, `{"delete":`...), m)
	case m.Qualifiers() == (model.Range{}):
		dst = AppendText(append(dst, `{"delete":`...), m.Family)
	default:
		dst = e.appendRange(append(AppendText(append(dst, `{"delete_columns":`...), m.Family), ','), m.Qualifiers())
	}
	return dst
}

// appendColumnName never refuses a qualifier that is not UTF-8, since the stream could not then get past it.
func (e Encoding) appendColumnName(dst []byte, m *model.Mutation) []byte {
	if e == Base64 {
		return AppendText(dst, m.Family+":"+base64.StdEncoding.EncodeToString([]byte(m.Qualifier)))
	}
	return e.AppendBytes(dst, m.Family+":"+m.Qualifier)
}

// appendRange appends the members "start" and, if there is that bound, "end".
func (e Encoding) appendRange(dst []byte, r model.Range) []byte {
	if dst = e.AppendBytes(append(dst, `"start":`...), r.Start); r.End != "" {
		dst = e.AppendBytes(append(dst, `,"end":`...), r.End)
	}
	return dst
}

// leastInstant is in 1973. Any time since then in seconds or milliseconds is less.
const leastInstant = 1e14

// ParseInstant reads a time as RFC 3339, as a duration before now such as "90m", or as a timestamp. It returns a timestamp.
func ParseInstant(text string, now time.Time) (int64, error) {
	timestamp, err := strconv.ParseInt(text, 10, 64)
	if at, timeErr := time.Parse(time.RFC3339Nano, strings.Replace(text, " ", "+", 1)); timeErr == nil { // a URL makes a space of "+"
		return max(at.UnixMicro(), 1), nil
	}
	if err == nil && (timestamp < leastInstant || timestamp > 1000*leastInstant) {
		return 0, model.ErrInvalid.Errorf("time %s is not a timestamp in microseconds since 1970, which has 16 digits", text)
	}
	if err == nil {
		return timestamp, nil
	}
	if ago, err := ParseDuration(text); err == nil && ago >= 0 {
		return max(now.Add(-ago).UnixMicro(), 1), nil
	}
	return 0, model.ErrInvalid.Errorf("time %s is not like 2026-03-01T12:00:00Z, a duration ago like 90m, or a timestamp in microseconds",
		model.Quote(text))
}

// ParseWatch reads the text of a stream's since and until, either of which may be empty. Until may be "now".
func ParseWatch(since, until string, now time.Time) (watch model.Watch, err error) {
	if since != "" {
		watch.Since, err = ParseInstant(since, now)
	}
	if until == "now" {
		watch.Until = model.ServerTime
	} else if until != "" && err == nil {
		watch.Until, err = ParseInstant(until, now)
	}
	return watch, err
}
