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

func TestPatterns(t *testing.T) {
	tokens, err := Parse("\uFEFFread reader-0123456789 name=shop tables=billing*,users,*_2026,a*b*b # and a comment")
	if err != nil {
		t.Fatal(err)
	}
	ctx, _ := tokens.Admit(t.Context(), "Bearer reader-0123456789", Read)
	for table, want := range map[string]bool{
		"billing": true, "billing/eu/x": true, "users": true, "users@7": true, "log_2026": true, "abb": true, "a.b.b": true,
		"": false, "billin": false, "Users": false, "users2": false, "my_users": false, "log_20267": false, "ab": false, "x@_2026": false, "*": false,
	} {
		if model.MayUse(ctx, table) != want {
			t.Errorf("%q: want %v", table, want)
		}
	}
}

func TestReloadRevokesOnlyATokenThatLosesARight(t *testing.T) {
	for after, revoked := range map[string]bool{
		"write TOKEN tables=a*,b name=renamed": false, "admin TOKEN tables=*b,a*,c": false, "write TOKEN": false,
		"read TOKEN tables=a*,b": true, "write TOKEN tables=a*": true, "write TOKEN tables=a,b": true, "write TOKEN2 tables=a*,b": true,
	} {
		const secret = "writer-0123456789"
		tokens, _ := Parse("write " + secret + " tables=a*,b")
		ctx, _ := tokens.Admit(t.Context(), "Bearer "+secret, Write)
		if err := tokens.Reload(strings.Replace(after, "TOKEN", secret, 1)); err != nil || (TokenOf(ctx).Err() != nil) != revoked {
			t.Errorf("%s: want revoked to be %v: %v", after, revoked, err)
		}
	}
}
