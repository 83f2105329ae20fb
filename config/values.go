package config

import (
	"errors"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes. As a flag it is written like 512MiB or 2GB.
type Size int64

// Set implements pflag.Value.
func (s *Size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	// The library drops commas, which would read "1,5GB" as fifteen.
	if err != nil || bytes > math.MaxInt64 || strings.Contains(text, ",") {
		return errors.New("want a size such as 512MiB or 2GB")
	}
	*s = Size(bytes)
	return nil
}

// Type implements pflag.Value.
func (Size) Type() string { return "size" }

func (s Size) String() string {
	if s <= 0 {
		return "0"
	}
	return humanize.IBytes(uint64(s))
}

// Secret is text that prints and logs as a placeholder. Convert it to a string to use it.
type Secret string

func (Secret) String() string { return "[secret]" }

// GoString hides the text from the %#v verb.
func (s Secret) GoString() string { return s.String() }

// MarshalText hides the text from encoders.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
