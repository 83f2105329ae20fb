package workload

import "github.com/tartandb/tartan/bench/figures"

// Callers is how many callers a concurrent line has.
const Callers = 32

// The lines that more than one suite has.
var (
	OneGetter   = Line{Work: "get, 1 caller", Unit: figures.PerSecond, Measure: Gets(1)}
	ManyGetters = Line{Work: "get, 32 callers", Unit: figures.PerSecond, Measure: Gets(Callers)}
	OnePutter   = Line{Work: "put, 1 caller", Unit: figures.PerSecond, Measure: Puts(1)}
	ManyPutters = Line{Work: "put, 32 callers", Unit: figures.PerSecond, Measure: Puts(Callers)}
	WholeTable  = Line{Work: "full scan", Unit: figures.RowsPerSecond, Measure: FullScan}
	WideSlice   = Line{Work: "100 columns from a wide row", Unit: figures.Seconds, Measure: sliceWideRow}
)
