package rest

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

// params reads a query string. It keeps the first problem in err, which a handler checks once it has read them all.
type params struct {
	values url.Values
	err    error
}

func parseParams(query string, known []string) params {
	var p params
	var err error
	if p.values, err = url.ParseQuery(query); err != nil {
		p.refuse("malformed query string: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		switch {
		case !slices.Contains(known, name):
			p.refuse("unknown parameter %s; this call takes %s", model.Quote(name), cmp.Or(strings.Join(known, ", "), "none"))
		case len(p.values[name]) > 1 && name != "key" && name != "columns":
			p.refuse("parameter %q is given twice", name)
		}
	}
	return p
}

func (p *params) refuse(format string, args ...any) {
	if p.err == nil {
		p.err = model.ErrInvalid.Errorf(format, args...)
	}
}

func (p *params) refuseValue(name, want string) {
	p.refuse("parameter %q is %s; it must be %s", name, model.Quote(p.values.Get(name)), want)
}

func (p *params) encoding() shape.Encoding {
	switch p.values.Get("encoding") {
	case "base64":
		return shape.Base64
	case "":
	default:
		p.refuseValue("encoding", "base64")
	}
	return shape.Text
}

// count returns a positive number, or 0 if the parameter is absent or empty.
func (p *params) count(name string) int {
	text := p.values.Get(name)
	if text == "" {
		return 0
	}
	count, err := strconv.ParseInt(text, 10, 32)
	if err != nil || count < 1 {
		p.refuseValue(name, "a whole number from 1 to 2147483647")
	}
	return int(count)
}

// versions returns a value for Read.Versions, which is 0 only if none were asked for.
func (p *params) versions() int {
	if p.values.Get("versions") == "all" {
		return model.AllVersions
	}
	return p.count("versions")
}

func (p *params) reverse() bool { return p.boolean("reverse") }

func (p *params) boolean(name string) bool {
	value, err := strconv.ParseBool(cmp.Or(p.values.Get(name), "false"))
	if err != nil {
		p.refuseValue(name, "true or false")
	}
	return value
}

// timestamp returns ServerTime if the parameter is absent.
func (p *params) timestamp() int64 {
	if !p.values.Has("timestamp") {
		return model.ServerTime
	}
	timestamp, err := strconv.ParseInt(p.values.Get("timestamp"), 10, 64)
	if err != nil || timestamp < 0 || timestamp > model.MaxTimestamp {
		p.refuseValue("timestamp", "a whole number of microseconds since 1970")
	}
	return timestamp
}

func (p *params) columns() (columns []model.Columns) {
	for _, list := range p.values["columns"] {
		if list == "" {
			continue
		}
		listed, err := shape.ParseColumns(list)
		if err != nil {
			p.refuse("%w", err)
		}
		columns = append(columns, listed...)
	}
	return columns
}

// condition returns nil if the parameter is absent.
func (p *params) condition(name string) *model.Condition {
	if !p.values.Has(name) {
		return nil
	}
	condition, err := (&shape.Decoder{Encoding: p.encoding()}).Condition([]byte(p.values.Get(name)))
	if err != nil && p.err == nil {
		p.err = model.CodeOf(err).Errorf("parameter %q: %w", name, err)
	}
	return condition
}

// nothing is a valid range that holds no key.
var nothing = model.Range{Start: "\x00", End: "\x00"}

// span returns the keys or qualifiers that prefix, start and end all allow.
func (p *params) span() model.Range {
	span := model.Range{Start: p.values.Get("start"), End: p.values.Get("end")}
	if span.End != "" && span.Start > span.End {
		p.refuse("start %s is after end %s; start is the lower bound, also in reverse", model.Quote(span.Start), model.Quote(span.End))
	}
	return intersect(span, model.Prefix(p.values.Get("prefix")))
}

func intersect(a, b model.Range) model.Range {
	if !a.Overlaps(b) {
		return nothing
	}
	return a.Intersect(b)
}

// refuseWideningBlanks refuses the empty parameters that would make a delete take more, as an unset variable in a
// script does.
func (p *params) refuseWideningBlanks() {
	for _, name := range []string{"columns", "prefix", "end", "start"} {
		if slices.Contains(p.values[name], "") {
			p.refuse("parameter %q is empty, so nothing was deleted; leave it out if no bound is meant", name)
		}
	}
}
