package group

import (
	"math/bits"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/exact"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/value"
)

// floatSum adds floats, or exact products, as package exact describes. Each bin that occurs keeps a term for each group.
type floatSum struct {
	terms  count
	rounds bool                // its result is a float, and not its terms
	bins   [exact.Bins][]int64 // the low and the high half of each group's term
	used   []int               // the bins that occur
}

func (s *floatSum) grow(groups int)   { s.terms.grow(groups) }
func (s *floatSum) nullCount() *count { return &s.terms }

func (s *floatSum) bytes() int64 {
	bytes := s.terms.bytes()
	for _, bin := range s.used {
		bytes += int64(8 * cap(s.bins[bin]))
	}
	return bytes
}

func (s *floatSum) release() {
	s.terms.release()
	for _, bin := range s.used {
		int64s.release(&s.bins[bin])
	}
}

func (s *floatSum) open(bin int) {
	if s.bins[bin] == nil && s.terms.groups > 0 {
		s.used = append(s.used, bin)
	}
	int64s.extend(&s.bins[bin], 2*s.terms.groups)
}

func (s *floatSum) addTerm(group int32, t exact.Term) {
	if len(s.bins[t.Bin]) <= 2*int(group) {
		s.open(t.Bin)
	}
	addWide(s.bins[t.Bin][2*group:], t)
}

func addWide(total []int64, t exact.Term) {
	sum, carry := bits.Add64(uint64(total[0]), uint64(t.Low), 0)
	total[0], total[1] = int64(sum), total[1]+t.High+int64(carry)
}

// addFinite adds floats for as long as they are finite and their bins are open, and returns how many it did.
func addFinite(bins *[exact.Bins][]int64, groups []int32, keys []int64) int {
	for i, group := range groups {
		t := exact.Shifted(exact.Parts(keys[i]))
		if at := 2 * int(group); exact.Finite(keys[i]) && at < len(bins[t.Bin]) {
			addWide(bins[t.Bin][at:], t)
		} else if keys[i] != 0 {
			return i
		}
	}
	return len(groups)
}

// addFiniteProducts is addFinite for the products of some pairs.
func addFiniteProducts(bins *[exact.Bins][]int64, groups []int32, x, y []int64) int {
	for i, group := range groups {
		if !exact.Finite(x[i]) || !exact.Finite(y[i]) {
			return i
		}
		a, aPower := exact.Parts(x[i])
		b, bPower := exact.Parts(y[i])
		upper, upperPower, lower, lowerPower := exact.Product(a, aPower, b, bPower)
		high, low := exact.Shifted(upper, upperPower), exact.Shifted(lower, lowerPower)
		if at := 2 * int(group); at < len(bins[high.Bin]) && at < len(bins[low.Bin]) {
			addWide(bins[high.Bin][at:], high)
			addWide(bins[low.Bin][at:], low)
		} else if a != 0 && b != 0 {
			return i
		}
	}
	return len(groups)
}

func (s *floatSum) add(group int32, v value.Value) {
	if v.Kind() == value.KindNumber {
		s.addTerm(group, exact.OfFloat(v.Int()))
	} else {
		s.merge(group, v, 1)
	}
}

func (s *floatSum) addBatch(b *batch) column.Bitmap {
	if s.terms.arg.Kernel() == function.ExactProduct {
		return s.addProducts(b)
	}
	series := b.Numbers(s.terms.arg, b.mask)
	plain, null, odd := b.Split(&series, b.mask)
	s.terms.tallyNulls(b, null)
	for w := range b.Windows(plain) {
		keys := series.Values(w)
		w.Plug(keys, 0)
		for groups, i := b.groupsOf(w), 0; i < len(keys); i++ {
			if i += addFinite(&s.bins, groups[i:], keys[i:]); i < len(keys) {
				s.addTerm(groups[i], exact.OfFloat(keys[i]))
			}
		}
	}
	return odd
}

func (s *floatSum) addProducts(b *batch) column.Bitmap {
	operands, plain, null, odd := b.Operands(s.terms.arg, b.mask)
	s.terms.tallyNulls(b, null)
	for w := range b.Windows(plain) {
		x, y := operands[0].Values(w), operands[1].Values(w)
		w.Plug(x, 0)
		w.Plug(y, 0)
		for groups, i := b.groupsOf(w), 0; i < len(x); i++ {
			if i += addFiniteProducts(&s.bins, groups[i:], x[i:], y[i:]); i < len(x) {
				for _, t := range exact.OfProduct(x[i], y[i]) {
					s.addTerm(groups[i], t)
				}
			}
		}
	}
	return odd
}

// each yields a group's terms that are not zero.
func (s *floatSum) each(group int32, yield func(exact.Term)) {
	for _, bin := range s.used {
		if totals := s.bins[bin]; len(totals) > 2*int(group) && totals[2*group]|totals[2*group+1] != 0 {
			yield(exact.Term{Bin: bin, Low: totals[2*group], High: totals[2*group+1]})
		}
	}
}

func (s *floatSum) result(group int32, rows int64) value.Value {
	if !s.rounds || s.terms.values(group, rows) == 0 {
		return s.partial(group, rows)
	}
	var total exact.Total
	s.each(group, total.Add)
	return value.Int(datatype.FloatKey(total.Float()))
}

func (s *floatSum) partial(group int32, rows int64) value.Value {
	if s.terms.values(group, rows) == 0 {
		return value.Null
	}
	terms := make([]exact.Term, 0, 8)
	s.each(group, func(t exact.Term) { terms = append(terms, t) })
	return value.String(codec.String(exact.Append(nil, terms...)))
}

func (s *floatSum) merge(group int32, partial value.Value, rows int64) {
	if partial.IsNull() {
		s.terms.addNulls(group, rows)
		return
	}
	exact.Read(codec.NewReader(partial.Text()), func(t exact.Term) { s.addTerm(group, t) })
}

func (s *floatSum) coefficients(dst []int64, known column.Bitmap, first int, rows []int64) (scale int, ok bool) {
	for i := 0; i < len(dst) && s.rounds; i++ {
		sum := s.result(int32(first+i), rows[first+i])
		if dst[i] = sum.Int(); sum.IsNull() {
			known.Clear(i)
		}
	}
	return 0, s.rounds
}

func (s *floatSum) reserve(other fold) {
	from := other.(*floatSum)
	s.terms.reserve(&from.terms)
	for _, bin := range from.used {
		s.open(bin)
	}
}

func (s *floatSum) absorb(other fold, m *matcher) {
	from := other.(*floatSum)
	s.terms.absorb(&from.terms, m)
	for i, group := range m.from {
		from.each(group, func(t exact.Term) { s.addTerm(m.to[i], t) })
	}
}
