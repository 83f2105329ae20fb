//go:build !linux && !darwin

package region

import "time"

// timeSlept is not known here. Where the monotonic clock stops during sleep, waking looks like a jump of the wall clock.
func timeSlept() time.Duration { return 0 }
