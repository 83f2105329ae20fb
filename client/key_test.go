package client_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tartandb/tartan/client"
)

// checkPart checks that keys sort by a part before whatever follows it, in either direction, and that it can be read back.
func checkPart[T any](t *testing.T, values *rapid.Generator[T], compare func(a, b T) int, build func(client.Key, T) client.Key, parse func(*client.KeyParser) T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b, desc := values.Draw(t, "a"), values.Draw(t, "b"), rapid.Bool().Draw(t, "desc")
		tailA, tailB := rapid.String().Draw(t, "tail a"), rapid.String().Draw(t, "tail b")
		start, order := client.Key{}, compare(a, b)
		if desc {
			start, order = start.Desc(), -order
		}
		keyA, keyB := build(start, a).Text(tailA).String(), build(start, b).Text(tailB).String()
		if strings.Compare(keyA, keyB) != cmp.Or(order, strings.Compare(tailA, tailB)) {
			t.Fatalf("%q and %q are in the wrong order", keyA, keyB)
		}
		if build(start, a).Prefix().Contains(keyB) != (order == 0) {
			t.Fatalf("the prefix of %q is wrong about %q", keyA, keyB)
		}
		parser := client.ParseKey(keyA)
		if desc {
			parser.Desc()
		}
		if got, tail := parse(parser), parser.Text(); compare(got, a) != 0 || tail != tailA || parser.Err() != nil {
			t.Fatalf("%q was read as %v, %q, %v", keyA, got, tail, parser.Err())
		}
	})
}

func TestKeysSortAsTheirParts(t *testing.T) {
	texts := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]byte("\x00\x01 \"#$%a~\xfe\xff")), 0, 3), func(b []byte) string { return string(b) })
	times := rapid.Custom(func(t *rapid.T) time.Time {
		return time.Unix(rapid.Int64Range(-1e13, 1e13).Draw(t, "seconds"), rapid.Int64Range(0, 1e9).Draw(t, "nanoseconds"))
	})
	checkPart(t, texts, strings.Compare, client.Key.Text, (*client.KeyParser).Text)
	checkPart(t, rapid.Int64(), cmp.Compare, client.Key.Int, (*client.KeyParser).Int)
	checkPart(t, rapid.Uint64(), cmp.Compare, client.Key.Uint, (*client.KeyParser).Uint)
	checkPart(t, rapid.Float64(), cmp.Compare, client.Key.Float, (*client.KeyParser).Float)
	checkPart(t, times, time.Time.Compare, client.Key.Time, (*client.KeyParser).Time)
}

// Users' stored keys depend on this form.
func TestKeysKeepTheirForm(t *testing.T) {
	leapDay := time.Date(2024, 2, 29, 23, 0, 0, 5, time.UTC)
	key := client.Key{}.Text("a b#").Int(42).Int(-42).Desc().Int(42).Desc().Text("ab").Time(leapDay).Desc().Time(leapDay).Float(1).String()
	equal(t, key, "a$`b$c#b42#Y58#Y57#9e9d~#d2024-02-29T23:00:00.000000005Z#W7975-97-70g76:99:99.999999994a#t13830554455654793216#")
}

// FuzzParseKey checks that a key is accepted only if it is exactly what its parts build.
func FuzzParseKey(f *testing.F) {
	f.Add(client.Key{}.Text("a$").Desc().Int(-1).Time(time.Unix(0, 0)).Desc().Text("b").Float(2).String())
	f.Add("a#b007#")
	f.Fuzz(func(t *testing.T, key string) {
		p := client.ParseKey(key)
		built := client.Key{}.Text(p.Text()).Desc().Int(p.Desc().Int()).Time(p.Time()).Desc().Text(p.Desc().Text()).Float(p.Float())
		if (p.Err() == nil) != built.Prefix().Contains(key) {
			t.Errorf("%q was read as %q, with the error %v", key, built, p.Err())
		}
	})
}
