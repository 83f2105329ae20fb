package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

const familyHelp = `A family is NAME or NAME:OPTION=VALUE,... with these options:

  layout=auto|row|column|both  how cells are stored; auto follows how they are read
  compression=fast|high|none   high suits large, similar values
  max_versions=N               versions kept of each column; 0 keeps all
  ttl=720h                     age at which a version expires; 0 keeps it
  aggregate=sum|min|max        for Bigtable's aggregate cells; fixed at creation
  bitmap_indexes=A+B           columns to index
  projections=A+B/C+D          a copy sorted by A and B that also carries C and D

Repeat projections for several. An empty bitmap_indexes or projections removes them.`

// parseFamily reads NAME:OPTION=VALUE,... An item without "=" adds to the list before it.
func parseFamily(spec string) (model.FamilyChange, error) {
	name, options, _ := strings.Cut(spec, ":")
	change := model.FamilyChange{Name: name}
	if options == "" {
		return change, nil
	}
	var option string
	for _, item := range shape.Split(options, ',') {
		before, value, found := shape.Cut(item, '=')
		if found {
			option = before
		} else if value = item; option != "bitmap_indexes" && option != "projections" {
			return change, fmt.Errorf("family %s: %s must be written OPTION=VALUE", model.Quote(name), model.Quote(item))
		}
		if err := setOption(&change, option, value); err != nil {
			return change, fmt.Errorf("family %s: %w", model.Quote(name), err)
		}
	}
	return change, nil
}

func setOption(change *model.FamilyChange, option, value string) error {
	switch option {
	case "layout":
		change.Layout = new(model.Layout(value))
	case "compression":
		change.Compression = new(model.Compression(value))
	case "aggregate":
		change.Aggregate = new(model.Aggregate(value))
	case "max_versions":
		versions, err := strconv.Atoi(value)
		if err != nil {
			return fmt.Errorf("max_versions %s is not a whole number", model.Quote(value))
		}
		change.MaxVersions = &versions
	case "ttl":
		ttl, err := shape.ParseDuration(value)
		if err != nil {
			return fmt.Errorf("ttl %s is not a duration such as 90s, 12h or 30d", model.Quote(value))
		}
		change.TTL = &ttl
	case "bitmap_indexes":
		change.BitmapIndexes = extended(change.BitmapIndexes, plusList(value)...)
	case "projections":
		if change.Projections = extended(change.Projections); value != "" {
			orderBy, carried, _ := strings.Cut(value, "/")
			change.Projections = extended(change.Projections, model.Projection{OrderBy: plusList(orderBy), Columns: plusList(carried)})
		}
	default:
		return fmt.Errorf("unknown option %s; the options are layout, compression, max_versions, ttl, aggregate, bitmap_indexes and projections",
			model.Quote(option))
	}
	return nil
}

func extended[T any](items *[]T, more ...T) *[]T {
	if items == nil {
		items = &[]T{}
	}
	return new(append(*items, more...))
}

func plusList(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(shape.Unescape(text), "+")
}

// describeOptions writes a family's rule and indexes, much as parseFamily reads them.
func describeOptions(family model.Family) string {
	options := ruleParts(family.Rule)
	if family.Aggregate != model.AggregateNone {
		options = append(options, "aggregate="+string(family.Aggregate))
	}
	if len(family.BitmapIndexes) > 0 {
		options = append(options, "bitmap_indexes="+strings.Join(family.BitmapIndexes, "+"))
	}
	for _, projection := range family.Projections {
		options = append(options, describeProjection(projection))
	}
	return strings.Join(options, ",")
}

func describeProjection(projection model.Projection) string {
	return "projections=" + strings.TrimSuffix(strings.Join(projection.OrderBy, "+")+"/"+strings.Join(projection.Columns, "+"), "/")
}

func ruleParts(rule model.Rule) (parts []string) {
	if rule.MaxVersions > 0 {
		parts = append(parts, fmt.Sprint("max_versions=", rule.MaxVersions))
	}
	if rule.TTL > 0 {
		parts = append(parts, fmt.Sprint("ttl=", shape.Duration(rule.TTL)))
	}
	for _, alternative := range rule.AnyOf {
		parts = append(parts, ruleParts(alternative)...)
	}
	var all []string
	for _, condition := range rule.AllOf {
		all = append(all, strings.Join(ruleParts(condition), ","))
	}
	if len(all) > 0 {
		parts = append(parts, "all_of("+strings.Join(all, "; ")+")")
	}
	return parts
}
