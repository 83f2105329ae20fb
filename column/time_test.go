package column

import (
	"strings"
	"testing"

	"github.com/tartandb/tartan/model/codec"
)

func TestTimes(t *testing.T) {
	const day = "2024-03-31T"
	for _, test := range []struct {
		times               string // each after day, unless it has a date
		misfits             int
		canonical, instants bool
	}{
		{"10:00:00Z|10:00:00.1Z|10:00:00.123456789Z", 0, true, true},
		{"10:00:00.000000000+05:30|10:00:00.100000000+05:30", 0, true, true},
		{"10:00:00|10:00:00.500000|10:00:01.123456", 0, false, true},
		{"01:59:59+01:00|03:00:00+02:00|01:00:00Z|2024-03-31 01:00:00.5 +0000 UTC", 0, false, true},
		{"1677-09-21T00:12:45.000000001Z|2262-04-11T23:47:15.999999999Z|10:00:00Z|0001-01-01T00:00:00Z", 1, true, true},
		{"0000-01-01T00:00:00.1234567+15:00|9999-12-31T23:59:59.1234567+15:00", 0, true, true},
		{"10:00:00Z|10:00:01Z|10:00:02Z|10:00:00.1234567891Z", 1, true, true},
		{"10:00:00Z|10:00:01Z|10:00:02Z|10:00:03 CST", 1, true, true},
		{"10:00:00 CST|10:00:01 CST|10:00:02 CST|10:00:03Z", 1, true, false},
		{"10:00:00 PM|11:00:00 PM", 0, true, false},
		{"2024-03-31_10:00:00|2024-03-31_10:00:01", 0, true, false},
	} {
		values := strings.Split(test.times, "|")
		for i, value := range values {
			if value[2] == ':' {
				values[i] = day + value
			}
		}
		v := roundTrip(t, listed(values...))
		if _, _, ok := v.Instants(); v.Type != Time || v.MisfitCount != test.misfits || v.Canonical() != test.canonical || ok != test.instants {
			t.Errorf("%s: %+v, canonical %v", test.times, v.Stats, v.Canonical())
		}
	}
}

func TestInstantsInFormat1(t *testing.T) {
	times := []string{"2024-03-31 10:00:00.120+01", "2024-03-31 11:00:00.000+01", "2024-03-31 12:00:00.001+01"}
	for _, values := range [][]string{times, append(times[:3:3], "NA")} {
		stored := store(listed(values...).buildWith(&Builder{Format1: true}))
		r := codec.NewReader(string(stored))
		stats, err := ReadStats(r, int(r.Uvarint()))
		if scale, offset, ok := stats.Instants(); err != nil || ok != (stats.MisfitCount == 0) || (ok && (scale != 3 || offset != 3600e3)) {
			t.Errorf("stored statistics %+v: %v", stats, err)
		}
		v, err := ReadVector(r, stats)
		if scale, offset, ok := v.Instants(); err != nil || !ok || scale != 3 || offset != 3600e3 {
			t.Errorf("vector %+v: %v", v.Stats, err)
		}
	}
}

func TestHullKeepsInstantsOnlyWhereTheyAgree(t *testing.T) {
	stats := func(format1 bool, time string) *Stats {
		return &listed("2024-03-31T" + time).buildWith(&Builder{Format1: format1}).Stats
	}
	for i, test := range []struct {
		a, b *Stats
		ok   bool
	}{
		{stats(false, "10:00:00+01:00"), stats(false, "10:00:00+02:00"), true},
		{stats(true, "10:00:00Z"), stats(false, "10:00:00+02:00"), true},
		{stats(true, "10:00:00+01:00"), stats(true, "11:00:00+01:00"), true},
		{stats(true, "10:00:00+01:00"), stats(true, "10:00:00+02:00"), false},
		{stats(false, "10:00:00Z"), stats(false, "10:00:00.5Z"), false},
		{stats(false, "10:00:00Z"), stats(false, "10:00:00 CST"), false},
	} {
		hull := Hull(test.a, test.b)
		for _, s := range []*Stats{hull, Hull(hull, test.a), Hull(test.b, hull)} {
			if _, _, ok := s.Instants(); ok != test.ok {
				t.Errorf("case %d: %+v", i, s)
			}
		}
	}
}
