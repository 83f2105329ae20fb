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

// lookUpBits replaces each integer by its bit in a set that starts at low. The bit at beyond stands for all outside it.
//
//go:noinline
func lookUpBits(values []int64, set []uint64, low int64, beyond uint64) {
	for i, n := range values {
		at := min(uint64(n-low), beyond)
		values[i] = int64(set[at>>6] >> (at & 63) & 1)
	}
}
