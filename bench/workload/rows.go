// Package workload generates the rows that the key-value suites store, and times gets, puts, scans and loads of them
// on any driver.
package workload

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/model"
)

// The one table and family that the rows live in.
const (
	TableName = "usertable"
	Family    = "f"
)

// Schema keeps one version of each cell, as the peers do.
func Schema(name string) model.Table {
	return model.Table{Name: name, Families: []model.Family{{Name: Family, Rule: model.Rule{MaxVersions: 1}}}}
}

// Shape is the size and kind of a row's cells.
type Shape struct {
	Fields     int
	FieldBytes int
	Text       bool // letters and digits, which JSON carries as they are; otherwise any bytes
	Words      bool // words of a small language, which compress to about half
	Scattered  bool // no two rows share a qualifier
}

// The usual row is ten fields of 100 random bytes.
var (
	Usual     = Shape{Fields: 10, FieldBytes: 100}
	UsualText = Shape{Fields: 10, FieldBytes: 100, Text: true}
)

// Rows is a table that is the same on every run. Row i has the ith key in order. Keys and values are slices of two
// long strings, so that producing a row costs next to nothing beside storing it.
type Rows struct {
	Shape
	Count      int
	Noise      string // every value is a slice of it
	keys       string
	qualifiers []string
}

const (
	// KeyPrefix begins every key.
	KeyPrefix  = "user"
	keyBytes   = len(KeyPrefix) + 16
	noiseBytes = 8 << 20 // far more than a block, so that compression finds no repeats
)

// NewRows generates a table whose keys are spread like hashes.
func NewRows(count int, shape Shape) *Rows {
	source := rand.NewChaCha8([32]byte{})
	noise := make([]byte, noiseBytes+shape.FieldBytes)
	_, _ = source.Read(noise) // never fails
	if shape.Text {
		const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
		for i := range noise {
			noise[i] = alphabet[int(noise[i])%len(alphabet)]
		}
	}
	if shape.Words {
		noise = words(rand.New(source), len(noise))
	}
	keys := make([]byte, 0, count*keyBytes)
	stride := math.MaxUint64 / uint64(count)
	for i := range uint64(count) {
		keys = hex.AppendEncode(append(keys, KeyPrefix...), binary.BigEndian.AppendUint64(nil, i*stride+source.Uint64()%stride))
	}
	rows := &Rows{Shape: shape, Count: count, keys: string(keys), Noise: string(noise)}
	for field := range shape.Fields {
		rows.qualifiers = append(rows.qualifiers, fmt.Sprint("field", field))
	}
	return rows
}

// words returns text in which a few words are common and many are rare.
func words(random *rand.Rand, size int) (text []byte) {
	zipf := rand.NewZipf(random, 1.5, 2, 50_000)
	for len(text) < size {
		word := (zipf.Uint64() + 1) * 0x9E3779B97F4A7C15
		text = append(strconv.AppendUint(text, word>>(8+word%32), 36), ' ')
	}
	return text[:size]
}

// Key returns the key of row i.
func (r *Rows) Key(i int) string { return r.keys[i*keyBytes : (i+1)*keyBytes] }

// NewKey returns a key that falls at random among the rows' own.
func (r *Rows) NewKey(random *rand.Rand) string {
	return r.Key(random.IntN(r.Count)) + strconv.FormatUint(uint64(random.Uint32()), 36)
}

// Value returns a field of row i.
func (r *Rows) Value(i, field int) string {
	var source rand.PCG
	source.Seed(uint64(i), uint64(field))
	start := int(source.Uint64() % noiseBytes)
	return r.Noise[start : start+r.FieldBytes]
}

// Fill makes write store row i, reusing its slice.
func (r *Rows) Fill(write *model.Write, i int) { r.fill(write, r.Key(i), i) }

func (r *Rows) fill(write *model.Write, key string, i int) {
	write.Key, write.Mutations = key, write.Mutations[:0]
	for field, qualifier := range r.qualifiers {
		if r.Scattered {
			qualifier += write.Key
		}
		write.Mutations = append(write.Mutations, model.Set(Family, qualifier, r.Value(i, field)))
	}
}

// Counted is the tally of any so many rows, without their hash.
func (s Shape) Counted(rows int) driver.Tally {
	return driver.Tally{Rows: rows, Cells: rows * s.Fields, Bytes: rows * s.Fields * s.FieldBytes}
}

// Hashed is the exact tally of the rows from first on.
func (r *Rows) Hashed(first, rows int) driver.Tally {
	tally := driver.Tally{Exact: true}
	var write model.Write
	for i := range rows {
		r.Fill(&write, first+i)
		tally.AddWrite(write)
	}
	return tally
}

// Random returns a generator that gives each caller its own sequence, and the same one on every side.
func Random(caller int) *rand.Rand { return rand.New(rand.NewPCG(uint64(caller), 1)) }
