package analytics

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// lineitem generates rows shaped like TPC-H's table of that name: the same columns, ranges and correlations, in order
// of order key. It adds l_rebate, which one row in twenty has. The rows are the same on every run.
func lineitem(rows int) *dataset {
	return &dataset{
		table: "lineitem", id: fmt.Sprint("lineitem-", rows), keyColumns: []string{"l_orderkey", "l_linenumber"},
		changed: "l_quantity",
		columns: parseColumns(`l_orderkey INTEGER, l_partkey INTEGER, l_suppkey INTEGER, l_linenumber INTEGER,
			l_quantity INTEGER, l_extendedprice DECIMAL(15,2), l_discount DECIMAL(15,2), l_tax DECIMAL(15,2),
			l_returnflag VARCHAR, l_linestatus VARCHAR, l_shipdate DATE, l_commitdate DATE, l_receiptdate DATE,
			l_shipinstruct VARCHAR, l_shipmode VARCHAR, l_comment VARCHAR, l_rebate DECIMAL(15,2)`),
		records: func(yield func([]string) bool) { newLineitems(rows).generate(yield) },
		key:     func(record []string) string { return "0000000000"[len(record[0]):] + record[0] + "#" + record[3] },
	}
}

// Days count from 1992-01-01.
const (
	lastOrderDay = 2405 // 1998-08-02
	today        = 1263 // 1995-06-17: what shipped later is still open, and what arrived earlier may have come back
)

var (
	instructions = []string{"DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"}
	shipModes    = []string{"REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"}
	commentWords = strings.Fields(`the regular final special pending express requests packages accounts deposits orders
		quickly carefully slowly boldly quietly evenly never always late early urgent fragile heavy sealed unusual
		parcels crates pallets invoices notes claims refunds carriers drivers docks labels samples bundles drums wait
		arrive move rest shift settle return pass stay leave cross stack about above across after against along among
		around before behind beside between beyond near through under until within without`)
)

type lineitems struct {
	rows, parts, suppliers int
	random                 *rand.Rand
	dates                  []string
	prose                  string // comments are cut from it at any byte, as TPC-H's are
}

func newLineitems(rows int) *lineitems {
	g := &lineitems{rows: rows, parts: max(1, rows/30), suppliers: max(4, rows/600), random: rand.New(rand.NewPCG(1992, 1))}
	for day := range lastOrderDay + 152 {
		g.dates = append(g.dates, time.Date(1992, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly))
	}
	var prose strings.Builder
	for prose.Len() < min(32<<20, 64*rows) {
		// The lesser of two draws makes early words common and late ones rare.
		prose.WriteString(commentWords[min(g.random.IntN(len(commentWords)), g.random.IntN(len(commentWords)))])
		prose.WriteByte(' ')
	}
	g.prose = prose.String()
	return g
}

func (g *lineitems) generate(yield func([]string) bool) {
	var record []string
	for order, made := 0, 0; ; order++ {
		orderKey := strconv.Itoa(order/8*32 + order%8 + 1) // eight keys in every 32 are used
		orderDay := g.between(0, lastOrderDay)
		for line := range g.between(1, 7) {
			if record = g.appendLine(record[:0], orderKey, line+1, orderDay); made == g.rows || !yield(record) {
				return
			}
			made++
		}
	}
}

func (g *lineitems) appendLine(record []string, orderKey string, line, orderDay int) []string {
	part, quantity := g.between(1, g.parts), g.between(1, 50)
	supplier := (part+g.between(0, 3)*(g.suppliers/4+(part-1)/g.suppliers))%g.suppliers + 1
	unitCents := 90_000 + part/10%20_001 + 100*(part%1000)
	shipDay := orderDay + g.between(1, 121)
	receiptDay := shipDay + g.between(1, 30)
	returnFlag, status, rebate := "N", "F", ""
	if receiptDay <= today {
		returnFlag = g.pick([]string{"R", "A"})
	}
	if shipDay > today {
		status = "O"
	}
	if g.between(1, 20) == 1 {
		rebate = cents(g.between(1, 50_000))
	}
	comment := g.prose[g.random.IntN(len(g.prose)-43):][:g.between(10, 43)]
	return append(record,
		orderKey, strconv.Itoa(part), strconv.Itoa(supplier), strconv.Itoa(line), strconv.Itoa(quantity),
		cents(quantity*unitCents), cents(g.between(0, 10)), cents(g.between(0, 8)), returnFlag, status,
		g.dates[shipDay], g.dates[orderDay+g.between(30, 90)], g.dates[receiptDay],
		g.pick(instructions), g.pick(shipModes), comment, rebate)
}

func (g *lineitems) between(least, most int) int  { return least + g.random.IntN(most-least+1) }
func (g *lineitems) pick(choices []string) string { return choices[g.random.IntN(len(choices))] }

func cents(amount int) string {
	text := strconv.AppendInt(make([]byte, 0, 24), int64(amount/100), 10)
	return string(append(text, '.', byte('0'+amount/10%10), byte('0'+amount%10)))
}
