package datatype_test

import (
	"cmp"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/model/datatype"
)

func TestFits(t *testing.T) {
	long := strings.Repeat("9", datatype.MaxDigits)
	for _, c := range []struct {
		of            datatype.Type
		fits, misfits []string
	}{
		{datatype.Text, []string{"", "é"}, []string{"\xff"}},
		{datatype.Bytes, []string{"", "\xff\x00"}, nil},
		{datatype.Integer, []string{"0", "-0", "+7", "007", "-9223372036854775808"}, []string{"", "-", "1.0", "1e3", " 1", "1_0", "9223372036854775808"}},
		{datatype.Decimal, []string{".5", "5.", "-1.50E+3", long + "." + long, "0e999"}, []string{"", ".", "1e", "e1", "1,5", "NaN", "0x10", long + "9", "1e-401"}},
		{datatype.Float, []string{"1e308", "nan", "+Inf", "-Infinity"}, []string{"", "1e309", "-nan", "0x1p2", "infinite"}},
		{datatype.Boolean, []string{"TRUE", "f", "Yes", "off", "1"}, []string{"", "2", "tru"}},
		{datatype.Date, []string{"2016-02-29"}, []string{"2015-02-29", "2015-03-01 10:00"}},
		{datatype.JSON, []string{"1", `"a"`, `{"a":[null]}`}, []string{"", "{", "a"}},
		{datatype.Counter, []string{"\x00\x00\x00\x00\x00\x00\x00\x01"}, []string{"", "1"}},
	} {
		for want, values := range map[bool][]string{true: c.fits, false: c.misfits} {
			for _, value := range values {
				if c.of.Fits(value) != want {
					t.Errorf("%s.Fits(%q) is %v", c.of, value, !want)
				}
			}
		}
	}
}

func TestSpellingsOfOneInstant(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2015-03-01T00:00:00Z": {"2015-03-01", "2015/3/1", "2015.03.01", "1 Mar 2015", "01-MAR-2015", "March 1, 2015", "Sun Mar 1 2015",
			"Sunday, March 1, 2015", "2015-03-01 12:00 AM", "2015-02-28T19:00:00-05"},
		"2015-03-01T22:00:00Z": {"2015-03-01 22:00", "2015-03-01t22:00:00z", "2015-03-01 10:00:00 pm UTC", "2015-03-02T03:45:00+05:45",
			"Sun, 1 Mar 2015 22:00:00 GMT", "2015-03-01 23:00:00 +0100 CET", "01/Mar/2015:23:00:00 +0100"},
		"2015-03-01T00:00:00.123456789Z": {"2015-03-01 00:00:00.1234567899", "2015-03-01 00:00:00,123456789"},
		"": {"", "2015", "2015-03", "2015-13-01", "2015-04-31", "2015-03/01", "2015.3.1", "01/03/2015", "1-Mar-15", "2015-03-01 24:00",
			"2015-03-01 10", "2015-03-01 10:00 CST", "2015-03-01 10:00+16"},
	} {
		for _, text := range spellings {
			got := ""
			if instant, ok := datatype.ParseTimestamp(text); ok {
				got = instant.Format(time.RFC3339Nano)
			}
			if got != want {
				t.Errorf("%q is read as %q, want %q", text, got, want)
			}
		}
	}
}

func TestLearnedType(t *testing.T) {
	nine := strings.Repeat("1|", 9)
	for want, columns := range map[datatype.Type][]string{
		datatype.Integer: {"0|-5", "5|NA||NULL|-", nine + "many", "9223372036854775807"},
		datatype.Decimal: {"5|7.5", "0.50", "9223372036854775808", "0.12345678901234567890"},
		datatype.Float:   {"1.5|NaN", "1e-07", "0.30000000000000004|1"},
		datatype.Boolean: {"true|FALSE|NA"},
		// A column of dates that cannot be read must not pass for text, which would be compared as bytes.
		datatype.Date: {"2015-03-01|2015/3/2", "03/01/2015", "1/3/15", "31.12.2014", "03-01-15", "1-Mar-15", "01MAR2015", "2015-Mar-01",
			"1st March 2015", "Sept. 3, 2015"},
		datatype.Timestamp: {"2015-03-01|2015-03-01 10:00", "3/1/2015 9:00 PM", "2015-03-01 10:00:00 EST", "Sun Mar  1 10:00:00 UTC 2015"},
		datatype.JSON:      {`{"a":1}|[]`},
		datatype.Counter:   {"\x00\x00\x00\x00\x00\x00\x01\x00|\xff\xff\xff\xff\xff\xff\xff\xfe"},
		datatype.Bytes:     {"\xff|a", "a\x00"},
		datatype.Text: {"300|Alien", nine[2:] + "many", nine + "02134", "+4712345678", "0E8|1e5", "NA", "y|n", "{", "1.2.10", "2015.3.1", "May 5",
			"10 Mars 20", "2015-03-01 10:00:00 disk is full", "3/1/2015 9:00 disk is full"},
	} {
		for _, column := range columns {
			var all datatype.Tally
			for value := range strings.SplitSeq(column, "|") {
				var one datatype.Tally
				one.Add(value, 3)
				all.Merge(&one)
			}
			if got := all.Type(); got != want {
				t.Errorf("%q is %s, want %s", column, got, want)
			}
		}
	}
	if got := new(datatype.Tally).Type(); got != "" {
		t.Errorf("a column with no values is %s", got)
	}
}

func TestCommon(t *testing.T) {
	for _, c := range [][3]datatype.Type{
		{"", datatype.Date, datatype.Date}, {datatype.Integer, datatype.Decimal, datatype.Decimal}, {datatype.Integer, datatype.Float, datatype.Float},
		{datatype.Date, datatype.Timestamp, datatype.Timestamp}, {datatype.Date, datatype.Integer, datatype.Text},
		{datatype.Counter, datatype.Integer, datatype.Bytes}, {datatype.JSON, datatype.JSON, datatype.JSON},
	} {
		if one, other := datatype.Common(c[0], c[1]), datatype.Common(c[1], c[0]); one != c[2] || other != c[2] {
			t.Errorf("%q and %q meet in %s and %s, want %s", c[0], c[1], one, other, c[2])
		}
	}
}

func TestFloatKeysOrderAsSQLDoes(t *testing.T) {
	ascending := []float64{math.Inf(-1), -1, -math.SmallestNonzeroFloat64, 0, math.SmallestNonzeroFloat64, math.MaxFloat64, math.Inf(1), math.NaN()}
	for i, f := range ascending {
		key := datatype.FloatKey(f)
		if (i > 0 && key <= datatype.FloatKey(ascending[i-1])) || cmp.Compare(datatype.KeyFloat(key), f) != 0 {
			t.Errorf("%v has the key %d, which stands for %v", f, key, datatype.KeyFloat(key))
		}
	}
	if datatype.FloatKey(math.Copysign(0, -1)) != datatype.FloatKey(0) {
		t.Error("the two zeros differ")
	}
}
