// Package localpath refuses the names that a user does not mean as a path on this machine.
package localpath

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// remote matches s3://bucket, the s3:/bucket that cleaning a path makes of it, and user@host:/dir. A single letter before
// the colon is a Windows drive.
var remote = regexp.MustCompile(`^[a-zA-Z][-+.@_a-zA-Z0-9]+:/`)

// Check returns an error for a URL, for "-", for a "~" that no shell has expanded, and for the empty name. The system would
// take most of these as relative paths, and data would end up in a folder such as "s3:".
func Check(path string) error {
	var problem string
	switch {
	case path == "":
		return errors.New("the path is empty")
	case path == "-":
		problem = "standard input and output cannot be used here"
	case remote.MatchString(path):
		problem = "only paths on this machine are supported, not URLs"
	case path == "~" || strings.HasPrefix(path, "~/"):
		problem = "no shell has expanded the ~, so write the home directory in full"
	default:
		return nil
	}
	return fmt.Errorf("%q: %s; if you do mean a local path of that name, write %q", path, problem, "./"+path)
}
