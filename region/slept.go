//go:build linux || darwin

package region

import (
	"time"

	"golang.org/x/sys/unix"
)

// timeSlept returns how long the machine has been suspended since it started.
func timeSlept() time.Duration {
	var with, without unix.Timespec
	if unix.ClockGettime(clockWithSleep, &with) != nil || unix.ClockGettime(clockWithoutSleep, &without) != nil {
		return 0
	}
	return time.Duration(with.Nano() - without.Nano())
}
