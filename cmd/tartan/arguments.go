package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

const unlimited = -1

// takes checks the number of arguments, and shows the command's form when it is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || (most != unlimited && len(args) > most) {
			return fmt.Errorf("wrong number of arguments; usage: %s", command.UseLine())
		}
		return nil
	}
}

// checkedValue is a flag's value that refuses some of what the flag would take.
type checkedValue struct {
	pflag.Value
	check func(flag *pflag.Flag, text string) error
	flag  *pflag.Flag
}

func (v checkedValue) Set(text string) error {
	if err := v.check(v.flag, text); err != nil {
		return err
	}
	return v.Value.Set(text)
}

func checkFlags(flags *pflag.FlagSet, check func(flag *pflag.Flag, text string) error, names ...string) {
	for _, name := range names {
		flag := flags.Lookup(name)
		flag.Value = checkedValue{flag.Value, check, flag}
	}
}

// notEmpty keeps an unset shell variable from standing for the flag's default, such as another database.
func notEmpty(_ *pflag.Flag, text string) error {
	if text == "" {
		return errors.New("it is empty")
	}
	return nil
}

// onlyOnce keeps a second condition or bound from silently taking the place of the first.
func onlyOnce(flag *pflag.Flag, _ string) error {
	if flag.Changed {
		return errors.New("it can be given only once")
	}
	return nil
}

// list reads names with commas between, in which a backslash escapes a comma.
func list(text string) (names []string) {
	for _, name := range shape.Split(text, ',') {
		names = append(names, shape.Unescape(name))
	}
	return names
}

// spelling reads keys, qualifiers and values from arguments.
type spelling struct {
	escapes bool
}

func (s *spelling) bind(flags *pflag.FlagSet) {
	flags.BoolVar(&s.escapes, "escapes", false, `read \xff, \n and the like in keys, columns and values, as table output shows them`)
}

// bytes reads a key or a bound.
func (s spelling) bytes(text string) (string, error) {
	if !s.escapes {
		return text, nil
	}
	var decoded []byte
	for rest := text; rest != ""; {
		if rest[0] != '\\' || strings.HasPrefix(rest, `\,`) || strings.HasPrefix(rest, `\=`) {
			rest = strings.TrimPrefix(rest, `\`)
			decoded, rest = append(decoded, rest[0]), rest[1:]
			continue
		}
		r, multibyte, tail, err := strconv.UnquoteChar(rest, '"')
		switch rest = tail; {
		case err != nil:
			return "", fmt.Errorf(`%s has a bad escape; write a backslash as \\`, model.Quote(text))
		case multibyte:
			decoded = append(decoded, string(r)...)
		default:
			decoded = append(decoded, byte(r))
		}
	}
	return string(decoded), nil
}

// columns reads "family" or "family:qualifier".
func (s spelling) columns(text string) (model.Columns, error) {
	if !s.escapes {
		return model.ParseColumns(shape.Unescape(text)), nil
	}
	name, err := s.bytes(text)
	return model.ParseColumns(name), err
}

// column reads "family:qualifier".
func (s spelling) column(text string) (family, qualifier string, err error) {
	columns, err := s.columns(text)
	if err == nil && !columns.Qualifiers.Single() {
		err = fmt.Errorf("column %s must be written family:qualifier", model.Quote(text))
	}
	return columns.Family, columns.Qualifiers.Start, err
}

// A value ends its argument, so it needs no escapes, and a doubled backslash in it, as in a path or in JSON, stays.
var valueEscapes = strings.NewReplacer(`\\`, `\\`, `\,`, `,`, `\=`, `=`)

// assignment reads "family:qualifier=value" as a Set.
func (s spelling) assignment(text string) (model.Mutation, error) {
	name, value, found := shape.Cut(text, '=')
	if !found {
		return model.Mutation{}, fmt.Errorf("%s must be written family:qualifier=value", model.Quote(text))
	}
	family, qualifier, err := s.column(name)
	if err != nil {
		return model.Mutation{}, err
	}
	if !s.escapes {
		value = valueEscapes.Replace(value)
	}
	value, err = s.bytes(value)
	return model.Set(family, qualifier, value), err
}

// bounds are the flags that choose a range of keys or of qualifiers.
type bounds struct {
	flags              *pflag.FlagSet
	prefix, start, end string
}

func (b *bounds) bind(flags *pflag.FlagSet, things string) {
	b.flags = flags
	flags.StringVar(&b.prefix, "prefix", "", "only "+things+" that begin with this")
	flags.StringVar(&b.start, "start", "", "only "+things+" from this one on")
	flags.StringVar(&b.end, "end", "", "only "+things+" before this one")
	checkFlags(flags, onlyOnce, "prefix", "start", "end")
}

func (b *bounds) given() bool { return anyGiven(b.flags, "prefix", "start", "end") }

func anyGiven(flags *pflag.FlagSet, names ...string) (given bool) {
	for _, name := range names {
		given = given || flags.Changed(name)
	}
	return given
}

// span returns the range, which may be empty but is never backwards.
func (b *bounds) span(s spelling) (model.Range, error) {
	prefix, prefixErr := s.bytes(b.prefix)
	start, startErr := s.bytes(b.start)
	end, endErr := s.bytes(b.end)
	if end != "" && start > end {
		return model.Range{}, errors.New("--start comes after --end; they keep their meaning with --reverse")
	}
	span := model.Prefix(prefix).Intersect(model.Range{Start: start, End: end})
	if span.Empty() {
		span.Start = span.End
	}
	return span, errors.Join(prefixErr, startErr, endErr)
}

func completeFlag(command *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}
