package analytics

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/pingcap/go-tpc/tpch/dbgen"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
)

// ordersPerFactor is the number of orders at TPC-H's scale factor 1.
const ordersPerFactor = 1_500_000

// TPCH runs TPC-H's queries on the data of a port of its generator. That has only whole scale factors, so a fraction takes
// the next one and leaves out the last orders.
func TPCH(ctx context.Context, run *harness.Run) error {
	orders := run.Scaled(ordersPerFactor)
	run.Title("SQL, against DuckDB: TPC-H's queries on %s orders", figures.Count(orders))
	return tpch(run).run(ctx, run)
}

// SmallTPCH is TPCH with too little memory.
func SmallTPCH(ctx context.Context, run *harness.Run) error {
	run.Title("SQL, against DuckDB: TPC-H's queries, with %d MiB each", smallMemoryBytes>>20)
	return tpch(run).runSmall(ctx, run)
}

func tpch(run *harness.Run) published {
	orders := run.Scaled(ordersPerFactor)
	return published{name: "tpch", size: orders, tables: tpchTables, generate: func(tables *csvTables) error {
		dbgen.InitDbGen(int64(math.Ceil(run.Scale)))
		loader := &tpchLoader{tables: tables, ordersLeft: orders}
		parts := []dbgen.Table{dbgen.TRegion, dbgen.TNation, dbgen.TSupp, dbgen.TCust, dbgen.TPartPsupp, dbgen.TOrderLine}
		loaders := map[dbgen.Table]dbgen.Loader{}
		for _, part := range parts {
			loaders[part] = loader
		}
		if err := dbgen.DbGen(loaders, parts); loader.ordersLeft > 0 {
			return err
		}
		return nil
	}}
}

// tpchColumns declares columns from a list in which each has a sign for its type, and is text if it has none.
func tpchColumns(prefix, list string) string {
	var columns []string
	for field := range strings.FieldsSeq(list) {
		name := strings.TrimRight(field, "#$@")
		columns = append(columns, prefix+name+" "+map[string]string{"": "VARCHAR", "#": "BIGINT", "$": "DECIMAL(15,2)", "@": "DATE"}[field[len(name):]])
	}
	return strings.Join(columns, ", ")
}

var tpchTables = map[string]string{
	"region":   tpchColumns("r_", "regionkey# name comment"),
	"nation":   tpchColumns("n_", "nationkey# name regionkey# comment"),
	"supplier": tpchColumns("s_", "suppkey# name address nationkey# phone acctbal$ comment"),
	"customer": tpchColumns("c_", "custkey# name address nationkey# phone acctbal$ mktsegment comment"),
	"part":     tpchColumns("p_", "partkey# name mfgr brand type size# container retailprice$ comment"),
	"partsupp": tpchColumns("ps_", "partkey# suppkey# availqty# supplycost$ comment"),
	"orders":   tpchColumns("o_", "orderkey# custkey# orderstatus totalprice$ orderdate@ orderpriority clerk shippriority# comment"),
	"lineitem": tpchColumns("l_", `orderkey# partkey# suppkey# linenumber# quantity$ extendedprice$ discount$ tax$ returnflag linestatus
		shipdate@ commitdate@ receiptdate@ shipinstruct shipmode comment`),
}

// tpchLoader takes the generator's items, and stops it with an error once it has enough orders.
type tpchLoader struct {
	tables     *csvTables
	ordersLeft int
}

func (*tpchLoader) Flush() error { return nil }

func (l *tpchLoader) Load(item any) error {
	add, cents := l.tables.add, dbgen.FmtMoney
	switch x := item.(type) {
	case *dbgen.Region:
		add("region", x.Code, x.Text, x.Comment)
	case *dbgen.Nation:
		add("nation", x.Code, x.Text, x.Join, x.Comment)
	case *dbgen.Supp:
		add("supplier", x.SuppKey, x.Name, x.Address, x.NationCode, x.Phone, cents(x.Acctbal), x.Comment)
	case *dbgen.Cust:
		add("customer", x.CustKey, x.Name, x.Address, x.NationCode, x.Phone, cents(x.Acctbal), x.MktSegment, x.Comment)
	case *dbgen.Part:
		add("part", x.PartKey, x.Name, x.Mfgr, x.Brand, x.Type, x.Size, x.Container, cents(x.RetailPrice), x.Comment)
		for _, offer := range x.S {
			add("partsupp", offer.PartKey, offer.SuppKey, offer.Qty, cents(offer.SCost), offer.Comment)
		}
	case *dbgen.Order:
		add("orders", x.OKey, x.CustKey, string(x.Status), cents(x.TotalPrice), x.Date, x.OrderPriority, x.Clerk, x.ShipPriority, x.Comment)
		for _, y := range x.Lines {
			add("lineitem", y.OKey, y.PartKey, y.SuppKey, y.LCnt, y.Quantity, cents(y.EPrice), cents(y.Discount), cents(y.Tax),
				string(y.RFlag), string(y.LStatus), y.SDate, y.CDate, y.RDate, y.ShipInstruct, y.ShipMode, y.Comment)
		}
		if l.ordersLeft--; l.ordersLeft == 0 {
			return errors.New("there are enough orders")
		}
	}
	return nil
}
