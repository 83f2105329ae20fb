package postgres

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/system"
)

// The most settings that a session can change, and the longest name or value.
const (
	maxSettings     = 64
	maxSettingBytes = 1 << 10
)

// settings holds those that differ from their defaults, by name in lower case. The maps are shared, and so never changed.
type settings struct {
	starting map[string]string // that RESET goes back to
	current  map[string]string
	lasting  map[string]string // without those of SET LOCAL

	reported   map[string]string
	unreported bool
}

// startingSettings reads the parameters of a startup message.
func startingSettings(parameters map[string]string) (map[string]string, error) {
	var options []syntax.Option
	for name, value := range parameters {
		// Drivers send their machine's zone unasked. They are told that it is UTC, and every timestamp has its offset.
		if name = strings.ToLower(name); !slices.Contains([]string{"user", "database", "options", "timezone"}, name) {
			options = append(options, syntax.Option{Name: name, Value: value})
		}
	}
	for word := range strings.FieldsSeq(parameters["options"]) { // -c name=value, or --name=value
		if name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "-c"), "--"), "="); name != "" {
			options = append(options, syntax.Option{Name: strings.ToLower(name), Value: value})
		}
	}
	var s settings
	err := s.set(options, false)
	return s.current, err
}

func (s *settings) set(options []syntax.Option, local bool) error {
	for _, o := range options {
		known := system.FindSetting(o.Name)
		_, validTimeout := parseTimeout(o.Value)
		switch _, changed := s.current[o.Name]; {
		case known == nil && !strings.Contains(o.Name, "."): // one with a dot is the client's own
			return errNoSetting(o.Name)
		case known != nil && !known.Free && known.IsDefault(o.Value):
			continue
		case known != nil && !known.Free:
			return refuse(syntax.FeatureNotSupported, "%s is always %s here, so it cannot be %s%s", known.Name, model.Quote(known.Default), model.Quote(o.Value), reasons[o.Name])
		case o.Name == "statement_timeout" && !validTimeout:
			return refuse(invalidParameter, "statement_timeout is a number of milliseconds, or one with a unit such as 30s or 5min")
		case len(o.Name)+len(o.Value) > maxSettingBytes || (!changed && len(s.current) == maxSettings):
			return model.ErrTooLarge.Errorf("a session changes at most %d settings, each of %d bytes", maxSettings, maxSettingBytes)
		}
		s.change(local, func(values map[string]string) { values[strings.Clone(o.Name)] = strings.Clone(printable(o.Value)) })
	}
	return nil
}

const isolationReason = "; each query sees each region at an instant of its own, so read a clone for a table that stands still"

var reasons = map[string]string{
	"transaction_isolation": isolationReason, "default_transaction_isolation": isolationReason,
	"timezone": "; write AT TIME ZONE in the query", "search_path": "; every table is in public",
}

func errNoSetting(name string) error {
	return refuse(syntax.UndefinedObject, "there is no setting %s; SHOW ALL lists them", model.Quote(name))
}

// reset takes an empty name for all.
func (s *settings) reset(name string, local bool) {
	s.change(local, func(values map[string]string) {
		maps.DeleteFunc(values, func(other, _ string) bool { return name == "" || name == other })
		for other, value := range s.starting {
			if name == "" || name == other {
				values[other] = value
			}
		}
	})
}

func (s *settings) change(local bool, edit func(map[string]string)) {
	edited := func(values map[string]string) map[string]string {
		copied := map[string]string{}
		maps.Copy(copied, values)
		edit(copied)
		return copied
	}
	if s.current, s.unreported = edited(s.current), true; !local {
		s.lasting = edited(s.lasting)
	}
}

// report tells the client of the settings that it follows: at first of all, and then of those that have changed.
func (s *settings) report(c *conn) {
	if s.reported == nil {
		s.reported = map[string]string{}
	} else if !s.unreported {
		return
	}
	for _, setting := range system.Settings {
		if last, told := s.reported[setting.Name]; setting.Reported && (!told || last != setting.In(s.current)) {
			s.reported[setting.Name] = setting.In(s.current)
			c.send(&pgproto3.ParameterStatus{Name: setting.Name, Value: setting.In(s.current)})
		}
	}
	s.unreported = false
}

// show yields the result of SHOW. It takes an empty name for all.
func (s *settings) show(name string, yield func(model.QueryBatch) error) error {
	text := func(text string) model.Value { return model.Value{Kind: model.KindText, Text: text} }
	if name == "" {
		all := model.QueryBatch{Columns: []string{"name", "setting"}, Types: []datatype.Type{datatype.Text, datatype.Text}}
		for _, setting := range system.Settings {
			all.Rows = append(all.Rows, []model.Value{text(setting.Name), text(setting.In(s.current))})
		}
		return yield(all)
	}
	value, found := s.current[name]
	if known := system.FindSetting(name); known != nil {
		name, value = known.Name, known.In(s.current)
	} else if !found {
		return errNoSetting(name)
	}
	return yield(model.QueryBatch{Columns: []string{name}, Types: []datatype.Type{datatype.Text}, Rows: [][]model.Value{{text(value)}}})
}

// timeout returns statement_timeout, which is zero for none.
func (s *settings) timeout() (limit time.Duration) {
	if text, found := s.current["statement_timeout"]; found {
		limit, _ = parseTimeout(text)
	}
	return limit
}

func parseTimeout(text string) (time.Duration, bool) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "ms"
	}
	limit, err := time.ParseDuration(strings.NewReplacer(" ", "", "min", "m").Replace(text))
	return limit, err == nil && limit >= 0
}
