package transfer

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/transfer/internal/spool"
)

// A record waits for its turn as a spool.Entry, whose payload is one of these:
//
//	a flat record:  for each field, twice its column's number and its text; for each empty one, if those are
//	                tracked, one more than that number and no text
//	--column-key:   the record as a JSON object; the subkey is the qualifier
//	Tartan's own:   for each cell, its family, qualifier, timestamp and value; the subkey tells a row's pieces apart

// payloadDecoder appends the mutations that store an entry.
type payloadDecoder func(dst []model.Mutation, entry *spool.Entry) []model.Mutation

func decodeOwnRow(dst []model.Mutation, entry *spool.Entry) []model.Mutation {
	for payload := codec.NewReader(entry.Payload); payload.Len() > 0; {
		family, qualifier, timestamp := payload.Text(), payload.Text(), payload.Varint()
		dst = append(dst, model.Set(family, qualifier, payload.Text()).At(timestamp))
	}
	return dst
}

func objectDecoder(family string) payloadDecoder {
	return func(dst []model.Mutation, entry *spool.Entry) []model.Mutation {
		return append(dst, model.Set(family, entry.Subkey, entry.Payload))
	}
}

// flatDecoder gives each row's cells in the table's order, which spares every replica from sorting them. With clearBlanks, it
// deletes the columns of empty fields.
//
// A row exists only while it has a cell, so a record with no value gets a marker in markerFamily: an empty value with an empty
// qualifier.
func flatDecoder(places []place, markerFamily string, clearBlanks bool) payloadDecoder {
	sorted := slices.SortedFunc(slices.Values(places), comparePlaces)
	ranks, sets := make([]int, len(places)), make([]model.Mutation, len(places))
	for number, p := range places {
		ranks[number], _ = slices.BinarySearchFunc(sorted, p, comparePlaces)
		sets[ranks[number]] = model.Set(p.family, p.qualifier, "")
	}
	present := make([]uint64, (len(places)+63)/64)
	return func(dst []model.Mutation, entry *spool.Entry) []model.Mutation {
		for payload := codec.NewReader(entry.Payload); payload.Len() > 0; {
			if tag := payload.Uvarint(); tag%2 == 0 {
				rank := ranks[tag/2]
				sets[rank].Value = payload.Text()
				present[rank/64] |= 1 << (rank % 64)
			} else if p := places[tag/2]; clearBlanks && p.family != "" {
				dst = append(dst, model.DeleteColumn(p.family, p.qualifier))
			}
		}
		deletes := len(dst)
		for i, word := range present {
			for ; word != 0; word &= word - 1 {
				set := &sets[64*i+bits.TrailingZeros64(word)]
				dst = append(dst, *set)
				set.Value = "" // so that a rare column does not pin its block
			}
		}
		clear(present)
		if len(dst) == deletes {
			dst = append(dst, model.Set(markerFamily, "", ""))
		}
		return dst
	}
}

// isMarkerRow reports whether a row has nothing but the cell that stands for a record with no value.
func isMarkerRow(cells []model.Cell) bool {
	return len(cells) == 1 && cells[0].Qualifier == "" && cells[0].Value == ""
}

func comparePlaces(a, b place) int {
	return cmp.Or(strings.Compare(a.family, b.family), strings.Compare(a.qualifier, b.qualifier))
}
