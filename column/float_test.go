package column

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/tartandb/tartan/model/datatype"
)

// Each list is the same floats, as one program prints them.
var printedFloats = map[string]string{
	"JavaScript": "0 1 -0.25 1e-7 0.000015 1234567 100000000000000000000 1e+21 -1.7976931348623157e+308 5e-324 NaN Infinity -Infinity",
	"Python":     "0.0 1.0 -0.25 1e-07 1.5e-05 1234567.0 1e+20 1e+21 -1.7976931348623157e+308 5e-324 nan inf -inf",
	"PostgreSQL": "0 1 -0.25 1e-07 1.5e-05 1234567 1e+20 1e+21 -1.7976931348623157e+308 5e-324 NaN Infinity -Infinity",
	"Go":         "0 1 -0.25 1e-07 1.5e-05 1.234567e+06 1e+20 1e+21 -1.7976931348623157e+308 5e-324 NaN +Inf -Inf",
	"Java":       "0.0 1.0 -0.25 1.0E-7 1.5E-5 1234567.0 1.0E20 1.0E21 -1.7976931348623157E308 NaN Infinity -Infinity",
}

func TestEachProgramsFloatsFitOneSpelling(t *testing.T) {
	var all []string
	for program, list := range printedFloats {
		values := strings.Fields(list)
		if v := roundTrip(t, listed(values...)); v.Type != Float || v.MisfitCount > 0 || !v.Canonical() {
			t.Errorf("%s: %+v, canonical %v", program, v.Stats, v.Canonical())
		}
		all = append(all, values...)
	}
	if v := roundTrip(t, listed(all...)); v.Type != Float || v.MisfitCount > 0 || v.Canonical() {
		t.Errorf("mixed: %+v, canonical %v", v.Stats, v.Canonical())
	}
}

// A file holds only a float's bits, so its digits are part of the format. strconv does not promise which of several equally
// short strings it gives. If a release of Go fails this test, shortestOf must go on making the choice that is pinned here.
func TestStoredFloatsKeepTheirDigits(t *testing.T) {
	const alwaysAnExponent = 7
	printed := func(f float64) []byte { return appendFloat(nil, datatype.FloatKey(f), alwaysAnExponent) }
	for f, want := range map[float64]string{
		1<<50 + 0.25:                "1.1258999068426242e+15",
		1<<50 + 0.75:                "1.1258999068426248e+15",
		1<<49 + 0.25:                "5.629499534213122e+14",
		1<<49 + 0.75:                "5.629499534213128e+14",
		0x1.3333333333334p-2:        "3.0000000000000004e-01",
		0x1.0000000000001p0:         "1.0000000000000002e+00",
		0x1p-44:                     "5.684341886080802e-14",
		0x1p-1022:                   "2.2250738585072014e-308",
		1e23:                        "1e+23",
		math.SmallestNonzeroFloat64: "5e-324",
	} {
		if got := printed(f); string(got) != want {
			t.Errorf("%x prints as %s, want %s", f, got, want)
		}
	}
	var sum uint32
	for i := uint64(1); i <= 20000; i++ {
		exponent := int(30 + i%21) // these have few bits after the point, so some lie halfway between two strings
		sum = crc32.Update(sum, crc32.IEEETable, printed(math.Float64frombits(i*0x9e3779b97f4a7c15>>2)))
		sum = crc32.Update(sum, crc32.IEEETable, printed(math.Ldexp(float64(1<<52+i), exponent-52)))
	}
	if sum != 0x16579e3e {
		t.Errorf("the digits of many floats have the checksum %#x", sum)
	}
}

func TestFloatsThatDoNotPrintBackAreMisfits(t *testing.T) {
	for _, text := range []string{
		"-0", "-0.0", "-0e+00", "0.10000000000000001", "1.50", "1e400", "1e-400", "+1.5", "01.5", "1e+007", "10e3", "NAN", "0x1p-2", "1_0",
		"0." + strings.Repeat("0", 40) + "1",
	} {
		if v := roundTrip(t, listed("1e-07", "2e-07", text, "3e-07", "4e-07")); v.Type != Float || v.MisfitCount != 1 {
			t.Errorf("%s: %+v", text, v.Stats)
		}
	}
}

func TestDoublesBecomeFloats(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	printers := map[string]func(float64) string{
		"g":    func(f float64) string { return fmt.Sprint(f) },
		"e":    func(f float64) string { return strconv.FormatFloat(f, 'e', -1, 64) },
		"f":    func(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) },
		"JSON": func(f float64) string { text, _ := json.Marshal(f); return string(text) },
	}
	for name, test := range map[string]struct {
		draw func() float64
		bits float64 // for each row, at most
	}{
		"uniform":   {random.Float64, 57.5},
		"normal":    {random.NormFloat64, 58.5},
		"wide":      {func() float64 { return math.Ldexp(1+random.Float64(), random.IntN(25)) * float64(1-2*random.IntN(2)) }, 59},
		"latitudes": {func() float64 { return 40 + random.Float64() }, 48.5},
		"mixed":     {func() float64 { return random.NormFloat64() * math.Pow10(random.IntN(36)-12) }, 64.5},
		"repeating": {func() float64 { return float64(random.IntN(60)-9) / 7 }, 7.5},
	} {
		for verb, printer := range printers {
			v := roundTrip(t, generated(4096, func(int) string { return printer(test.draw()) }))
			if bits := float64(8*len(store(v))) / 4096; v.Type != Float || v.MisfitCount > 0 || !v.Canonical() || bits > test.bits {
				t.Errorf("%s as %s: %s in %.2f bits a row, %d misfits, canonical %v", name, verb, v.Encoding(), bits, v.MisfitCount, v.Canonical())
			}
		}
	}
}

func TestDecimalsStayDecimals(t *testing.T) {
	for name, value := range map[string]func(row int) string{
		"one stray float": func(row int) string { return [...]string{"1e-07", fmt.Sprint(float64(row) / 100)}[min(row, 1)] },
		"some NaN":        func(row int) string { return [...]string{"NaN", fmt.Sprint(float64(row) / 100)}[min(row%20, 1)] },
		"18 digits":       func(row int) string { return fmt.Sprintf("1234567890123%03d.25", row) },
	} {
		if v := roundTrip(t, generated(1000, value)); v.Type != Decimal {
			t.Errorf("%s: %s", name, v.Encoding())
		}
	}
}
