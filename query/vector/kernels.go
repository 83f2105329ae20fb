package vector

// The innermost loops. They stay out of line so that their counters stay in registers.

// Total adds up integers whose sum is known to fit.
//
//go:noinline
func Total(values []int64) (total int64) {
	for ; len(values) >= 8; values = values[8:] {
		total += (values[0] + values[1] + values[2] + values[3]) + (values[4] + values[5] + values[6] + values[7])
	}
	for _, n := range values {
		total += n
	}
	return total
}

// compare replaces each integer by -1, 0 or 1, as it is less than, equal to or greater than its counterpart.
//
//go:noinline
func compare(dst, src []int64) {
	for i, n := range src[:len(dst)] {
		var less, greater int64
		if dst[i] < n {
			less = 1
		}
		if dst[i] > n {
			greater = 1
		}
		dst[i] = greater - less
	}
}
