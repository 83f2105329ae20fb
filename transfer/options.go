package transfer

import (
	"cmp"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/delimited"
	"github.com/tartandb/tartan/transfer/internal/jsonlines"
)

// DefaultFamily takes the columns that nothing else places.
const DefaultFamily = "data"

// Dialect settles what a CSV or TSV file leaves in doubt.
type Dialect = delimited.Options

// JSONShape settles what a JSON file leaves in doubt.
type JSONShape = jsonlines.Options

// Blanks says what an empty field or a NULL does to a value that the table already has.
type Blanks string

// The choices. With neither, an import that meets such a value is refused.
const (
	ClearBlanks Blanks = "clear"
	KeepBlanks  Blanks = "keep"
)

// Duplicates says what to do when two records have one key.
type Duplicates string

// The choices. Empty means RefuseDuplicates.
const (
	RefuseDuplicates Duplicates = "error"
	KeepFirst        Duplicates = "first"
	KeepLast         Duplicates = "last"
)

// FamilyColumns sends columns to a family. With no Columns, the family stands in for DefaultFamily.
type FamilyColumns struct {
	Family  string
	Columns []string
}

// ImportOptions say how a file becomes rows. Column names match the file's in any letter case.
type ImportOptions struct {
	Format   Format // empty: found from the file's name, or else its content
	Encoding string // of a text file without a byte-order mark; empty means UTF-8
	Dialect  Dialect
	JSON     JSONShape
	Nulls    []string // texts that count as an empty field
	Blanks   Blanks

	// Key names the columns of the row key. Without it a column named _key is the key, or else records are numbered.
	Key []string
	// ColumnKey makes each record one column of its row, named by these columns, whose value is the record as JSON.
	ColumnKey     []string
	SkipEmptyKeys bool
	Duplicates    Duplicates

	Families        []FamilyColumns
	FamilyPerColumn bool
	Layout          model.Layout // of the families that are created; empty means model.LayoutColumn

	MemoryBytes int // for sorting, past which records go to a temporary file; 0 means 128 MiB
	Progress    Progress
	Notify      func(message string) // hears of choices that the user should know about
}

func (o *ImportOptions) notify(message string) {
	if o.Notify != nil {
		o.Notify(message)
	}
}

func (o *ImportOptions) keyColumns() []string { return slices.Concat(o.Key, o.ColumnKey) }

// namedColumns lists every column that the options name.
func (o *ImportOptions) namedColumns() []string {
	names := o.keyColumns()
	for _, family := range o.Families {
		names = append(names, family.Columns...)
	}
	return names
}

// placesColumns reports whether the options treat the file as flat records.
func (o *ImportOptions) placesColumns() bool {
	return len(o.Key) > 0 || len(o.Families) > 0 || o.FamilyPerColumn
}

// restFamily is the family that was given for all other columns, or "".
func (o *ImportOptions) restFamily() string {
	for _, family := range o.Families {
		if len(family.Columns) == 0 {
			return family.Family
		}
	}
	return ""
}

func (o *ImportOptions) layout() model.Layout { return cmp.Or(o.Layout, model.LayoutColumn) }

// validate refuses what is wrong whatever the file holds.
func (o *ImportOptions) validate(table string) error {
	schema, rests := model.Table{Name: table}, 0
	for _, family := range o.Families {
		if !slices.ContainsFunc(schema.Families, func(f model.Family) bool { return f.Name == family.Family }) {
			schema.Families = append(schema.Families, model.Family{Name: family.Family})
		}
		if len(family.Columns) == 0 {
			rests++
		}
	}
	switch {
	case !slices.Contains([]model.Layout{model.LayoutRow, model.LayoutColumn, model.LayoutBoth}, o.layout()):
		return model.ErrInvalid.Errorf("--layout %s is not row, column or both", model.Quote(string(o.Layout)))
	case !slices.Contains([]Duplicates{"", RefuseDuplicates, KeepFirst, KeepLast}, o.Duplicates):
		return model.ErrInvalid.Errorf("--duplicates %s is not error, first or last", model.Quote(string(o.Duplicates)))
	case !slices.Contains([]Blanks{"", ClearBlanks, KeepBlanks}, o.Blanks):
		return model.ErrInvalid.Errorf("--blanks %s is not clear or keep", model.Quote(string(o.Blanks)))
	case o.Dialect.Style != "" && !slices.Contains(delimited.Styles, o.Dialect.Style):
		return model.ErrInvalid.Errorf("--style %s is not standard, spark, postgres, mysql or hive", model.Quote(string(o.Dialect.Style)))
	case !slices.Contains([]jsonlines.Orient{"", jsonlines.Columns, jsonlines.Index}, o.JSON.Orient):
		return model.ErrInvalid.Errorf("--orient %s is not columns or index", model.Quote(string(o.JSON.Orient)))
	case slices.Contains(o.namedColumns(), ""):
		return model.ErrInvalid.Errorf("a column name in --key, --column-key or --family is empty")
	case rests > 1 || (rests == 1 && o.FamilyPerColumn):
		return model.ErrInvalid.Errorf("only one --family without columns, or --family-per-column, can take the remaining columns")
	case len(o.ColumnKey) > 0 && len(o.Key) == 0:
		return model.ErrInvalid.Errorf("--column-key needs --key, which names the parent row")
	case len(o.ColumnKey) > 0 && (o.FamilyPerColumn || len(o.Families) > rests):
		return model.ErrInvalid.Errorf("--column-key stores each record whole, so it takes one --family NAME without columns")
	case o.Dialect.DecimalComma && o.Dialect.KeepCommas:
		return model.ErrInvalid.Errorf("--decimal-comma and --keep-commas contradict each other")
	}
	_, err := schema.Created(0)
	return err
}
