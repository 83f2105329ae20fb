package vector

// The innermost loops. They take four integers a turn, and stay out of line so that their counters stay in registers.

//go:noinline
func multiplyAdd(values []int64, factor, offset int64) {
	for ; len(values) >= 4; values = values[4:] {
		values[0], values[1] = values[0]*factor+offset, values[1]*factor+offset
		values[2], values[3] = values[2]*factor+offset, values[3]*factor+offset
	}
	for i := range values {
		values[i] = values[i]*factor + offset
	}
}

//go:noinline
func addMultiple(dst, src []int64, factor int64) {
	for i, n := range src[:len(dst)] {
		dst[i] += n * factor
	}
}

//go:noinline
func multiply(dst, src []int64) {
	for i, n := range src[:len(dst)] {
		dst[i] *= n
	}
}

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
