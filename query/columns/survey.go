package columns

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/group"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// survey learns and records the types of some columns, and of the values of the families that are given as a CellValue.
// If sampled, a very large table is not read whole.
func (t *Table) survey(fields []plan.Field, sampled bool) {
	if len(fields) > 0 {
		t.learn(model.LearnedTypes{}, fields, sampled)
	}
}

// learn records news, with a survey of some fields. When many queries meet a new table at once, one surveys it, and the others
// wait and then take what that one has recorded.
func (t *Table) learn(news model.LearnedTypes, fields []plan.Field, sampled bool) {
	if c := t.catalog; len(fields) > 0 && c.err == nil {
		var end func()
		if end, c.err = c.data.SurveyTurn(c.ctx, t.schema); c.err != nil {
			return
		}
		defer end()
		if schema, learned, err := c.store.Describe(c.ctx, t.schema.Name); err == nil && schema.ID == t.schema.ID {
			theirs := Table{schema: t.schema, learned: learned}
			fields = slices.DeleteFunc(slices.Clone(fields), func(f plan.Field) bool {
				found := theirs.learnedType(f)
				if found.Type == "" || found == t.learnedType(f) {
					return false
				}
				t.setLearned(news, f, found)
				return true
			})
		}
	}
	t.record(t.addSurvey(news, fields, sampled))
}

func (t *Table) setLearned(news model.LearnedTypes, f plan.Field, learned model.LearnedType) {
	id := t.family(f.Family).ID
	family := news[id]
	if f.Part == plan.CellValue {
		family.Values = learned
	} else if family.Columns == nil {
		family.Columns = map[string]model.LearnedType{f.Qualifier: learned}
	} else {
		family.Columns[f.Qualifier] = learned
	}
	news[id] = family
}

// record keeps news for this query, and for later ones if it can. A query must not fail because the catalog takes no
// writes, as on a full disk; the next one then surveys again.
func (t *Table) record(news model.LearnedTypes) {
	if c := t.catalog; c.err == nil {
		t.learned = t.learned.With(news)
		_ = c.store.Learn(c.ctx, t.schema, news)
	}
}

func (t *Table) addSurvey(news model.LearnedTypes, fields []plan.Field, sampled bool) model.LearnedTypes {
	var cells []plan.Field
	for _, f := range fields {
		if f.Part == plan.Cell && model.CanBeTyped(f.Qualifier) {
			cells = append(cells, f)
		} else if f.Part == plan.CellValue {
			tallies, rows := t.tally(f.Family, []plan.Field{{Part: plan.CellValue}}, sampled)
			t.setLearned(news, f, model.LearnedType{Type: tallies[0].Type(), Rows: rows})
		}
	}
	if len(cells) == 0 {
		return news
	}
	tallies, rows := t.tally("", cells, sampled)
	if sampled && slices.ContainsFunc(tallies, func(tally datatype.Tally) bool { return tally.Values() == 0 }) {
		tallies, rows = t.tally("", cells, false)
	}
	wide := wideFamilies(cells, tallies, rows)
	for i, column := range cells {
		f := t.family(column.Family)
		family, learned := news[f.ID], model.LearnedType{Type: tallies[i].Type(), Rows: rows}
		if family.Wide = family.Wide || wide[f.Name]; family.Columns == nil {
			family.Columns = map[string]model.LearnedType{}
		}
		if f.Aggregate != model.AggregateNone {
			learned.Type = datatype.Counter
		}
		// A column whose values have all gone keeps its type.
		if count := tallies[i].Values(); count > 0 && (!wide[f.Name] || (count > 1 && 10*count >= rows)) {
			family.Columns[column.Qualifier] = learned
		}
		news[f.ID] = family
	}
	return news
}

// wideFamilies finds the families whose qualifiers are data, though they are not too many to list: those with many that
// only one row has, as ids and times are.
func wideFamilies(columns []plan.Field, tallies []datatype.Tally, rows int64) map[string]bool {
	const many = 100
	all, lone, wide := map[string]int{}, map[string]int{}, map[string]bool{}
	for i, column := range columns {
		if all[column.Family]++; tallies[i].Values() == 1 {
			lone[column.Family]++
		}
	}
	for family, count := range lone {
		wide[family] = rows > 1 && count >= many && 2*count > all[family]
	}
	return wide
}

// tally classifies the values of some fields, of the table's rows or else of the cells of one family, and counts those.
func (t *Table) tally(cellsOf string, fields []plan.Field, sampled bool) (tallies []datatype.Tally, rows int64) {
	source := &plan.Source{Table: t.schema, Family: cellsOf, Keys: plan.Everything, Qualifiers: plan.Everything, Sampled: sampled,
		Fields: append([]plan.Field{{Part: plan.Key}, {Part: plan.Qualifier}}[:1+min(len(cellsOf), 1)], fields...)}
	scan := &plan.Node{Op: plan.Scan, Source: source, Limit: plan.NoLimit}
	totals := &plan.Node{Op: plan.Aggregate, Inputs: []*plan.Node{scan}, Aggregates: []plan.Aggregation{{Fold: plan.Count, Arg: expr.Int(1)}}}
	for i := range source.Fields {
		scan.Defines = append(scan.Defines, expr.Column(i, value.Text, value.Span{}))
	}
	for _, column := range scan.Defines[len(scan.Defines)-len(fields):] {
		totals.Aggregates = append(totals.Aggregates, plan.Aggregation{Fold: plan.Classify, Arg: column})
	}
	for i := range totals.Aggregates {
		totals.Defines = append(totals.Defines, expr.Column(len(scan.Defines)+i, totals.Aggregates[i].Type(), value.Span{}))
	}
	c := t.catalog
	var results []value.Value
	if c.err == nil {
		results, c.err = c.data.Totals(c.ctx, totals)
	}
	if c.err != nil {
		return make([]datatype.Tally, len(fields)), 0
	}
	return expr.Map(results[1:], group.ReadTally), results[0].Int()
}

func (t *Table) learnedType(f plan.Field) model.LearnedType {
	family := t.learned[t.family(f.Family).ID]
	if f.Part == plan.CellValue {
		return family.Values
	}
	return family.Columns[f.Qualifier]
}

func (t *Table) relearn(rows func(table *model.Table, cellsOf string) int64) (changes []string) {
	var stale []plan.Field
	for _, f := range t.used {
		if rows != nil {
			cellsOf, learned := "", t.learnedType(f)
			if f.Part == plan.CellValue {
				cellsOf = f.Family
			}
			if learned.Stated || rows(t.schema, cellsOf) < max(2*learned.Rows, 1) {
				continue
			}
		}
		if !t.surveyed[f] {
			if t.surveyed == nil {
				t.surveyed = map[plan.Field]bool{}
			}
			t.surveyed[f], stale = true, append(stale, f)
		}
	}
	before := expr.Map(stale, t.learnedType)
	t.survey(stale, false)
	for i, f := range stale {
		if now := t.learnedType(f).Type; now != before[i].Type {
			changes = append(changes, fmt.Sprintf("%s of table %s was %s, and is %s from now on, to suit its values; declare a type to keep it from changing",
				model.Quote(f.Family+"."+cmp.Or(f.Qualifier, "*")), t.schema.Name, cmp.Or(before[i].Type, datatype.Text), now))
		}
	}
	return changes
}
