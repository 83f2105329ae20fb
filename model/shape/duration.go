package shape

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

var leadingDays = regexp.MustCompile(`^([0-9.]+)d([0-9.].*)?$`)

// ParseDuration is time.ParseDuration, with days of 24 hours in front: "30d", "1.5d" or "1d12h".
func ParseDuration(text string) (time.Duration, error) {
	parts := leadingDays.FindStringSubmatch(text)
	if parts == nil {
		return time.ParseDuration(text)
	}
	// The days go in as hours 24 times, so that the library does the arithmetic and finds an overflow.
	duration, err := time.ParseDuration(strings.Repeat(parts[1]+"h", 24) + parts[2])
	if err != nil {
		return 0, fmt.Errorf("invalid duration %q", text)
	}
	return duration, nil
}
