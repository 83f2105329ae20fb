package postgres

import (
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
)

func TestANumericIsRefusedForTheZerosThatItImplies(t *testing.T) {
	for data, want := range map[string]string{
		"\x00\x01\x00\x01\x00\x00\x00\x00\x00\x07": "70000",
		"\x00\x01\xff\xff\x00\x00\x00\x04\x00\x07": "0.0007",
		"\x00\x01\x7f\xff\x00\x00\x00\x02\x00\x07": "",
		"\x00\x01\x80\x00\x00\x00\x00\x02\x00\x07": "",
		"\x00\x01\x00\x00\x00\x00\x3f\xff\x00\x07": "",
	} {
		if got, err := decodeParam(pgtype.NewMap(), pgtype.NumericOID, true, []byte(data)); got.Text != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %d bytes and %v, want %q", data, len(got.Text), err, want)
		}
	}
}
