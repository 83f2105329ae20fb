//go:build checkstrings

package codec

import (
	"fmt"
	"strings"
	"testing"
)

func TestABufferThatChangesAfterStringIsNoticed(t *testing.T) {
	buffer := append(make([]byte, 0, 16), "first"...)
	String(buffer)
	String(append(buffer, " and more"...))
	defer func() {
		clear(watched.ring[:])
		if message := fmt.Sprint(recover()); !strings.Contains(message, "string_checked_test.go") {
			t.Errorf("got %s", message)
		}
	}()
	String(append(buffer[:0], "other"...))
}
