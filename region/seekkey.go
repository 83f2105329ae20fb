package region

import (
	"sort"

	"github.com/tartandb/tartan/model"
)

// SeekKey is a place in a table that exactly one region holds.
type SeekKey struct {
	Key string
	// Before means the keys just below Key, or the end of the table when Key is empty. A reverse scan starts there.
	Before bool
}

// In reports whether the key lies in keys.
func (s SeekKey) In(keys model.Range) bool {
	switch {
	case !s.Before:
		return keys.Contains(s.Key)
	case s.Key == "":
		return keys.End == ""
	}
	return keys.Start < s.Key && (keys.End == "" || s.Key <= keys.End)
}

// Search returns the index of the last of n sorted ranges that starts at or before the key, or -1.
func (s SeekKey) Search(n int, start func(i int) string) int {
	if s.Before && s.Key == "" {
		return n - 1
	}
	return sort.Search(n, func(i int) bool { return start(i) > s.Key || (s.Before && start(i) == s.Key) }) - 1
}
