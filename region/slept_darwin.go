package region

import "golang.org/x/sys/unix"

// The kernel's clocks since it started, with and without the time that the machine was suspended.
const clockWithSleep, clockWithoutSleep = unix.CLOCK_MONOTONIC_RAW, unix.CLOCK_UPTIME_RAW
