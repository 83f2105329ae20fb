package auth

import (
	"errors"
	"strings"
	"testing"

	"github.com/tartandb/tartan/model"
)

func TestCheck(t *testing.T) {
	tokens, err := Parse("# dashboards\r\nread reader-0123456789\r\n\r\n  write\twriter-0123456789\nadmin admin-01234567890")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		header string
		need   Scope
		want   error
	}{
		{"", Public, nil},
		{"", Read, model.ErrUnauthenticated},
		{"Bearer ", Read, model.ErrUnauthenticated},
		{"reader-0123456789", Read, model.ErrUnauthenticated},
		{"Basic reader-0123456789", Read, model.ErrUnauthenticated},
		{"Bearer reader-012345678", Read, model.ErrUnauthenticated},
		{"bearer reader-0123456789", Read, nil},
		{"Bearer reader-0123456789", Write, model.ErrPermissionDenied},
		{"Bearer writer-0123456789", Read, nil},
		{"Bearer writer-0123456789", Admin, model.ErrPermissionDenied},
		{"Bearer admin-01234567890", Admin, nil},
		{"Bearer admin-01234567890", 0, model.ErrPermissionDenied},
	} {
		if _, err := tokens.Admit(t.Context(), test.header, test.need); !errors.Is(err, test.want) {
			t.Errorf("%q for %s: got %v, want %v", test.header, test.need, err, test.want)
		}
	}
}

func TestParseRefusesWithoutQuoting(t *testing.T) {
	const token = "hunter2-0123456789"
	for _, text := range []string{"", "# none", token, token + " read", "public " + token, "read hunter2", "read " + token + " more",
		"read name=" + token, "read " + token + " tables=", "read " + token + " tables=a, b", "read " + token + " table=a",
		"read " + token + " tables=a tables=b", "read " + token + " name=", "read " + token + ` tables="a"`, "read " + token + "é", "read " + token + "\nadmin " + token} {
		if _, err := Parse(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("read 0123456789abcdef\n#", "Bearer 0123456789abcdef")
	f.Fuzz(func(t *testing.T, text, header string) {
		tokens, err := Parse(text)
		if err != nil {
			return
		}
		if _, err := tokens.Admit(t.Context(), header, Read); err != nil {
			return
		}
		if token := strings.TrimSpace(header[len("Bearer"):]); len(token) < MinTokenBytes || !strings.Contains(text, token) {
			t.Errorf("%q admits %q", text, header)
		}
	})
}
