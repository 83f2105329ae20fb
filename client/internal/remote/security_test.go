package remote

import (
	"crypto/tls"
	"testing"
)

func TestATokenIsNeverExposedUnasked(t *testing.T) {
	const local, distant = "127.0.0.1:1", "db.example:1"
	plain, encrypted := Options{Token: "secret"}, Options{Token: "secret", TLS: new(tls.Config)}
	for _, c := range []struct {
		options Options
		addr    string
		allowed bool
	}{
		{plain, local, true}, {plain, "localhost:1", true}, {plain, "[::1]:1", true},
		{plain, distant, false}, {plain, "localhost.example:1", false},
		{encrypted, distant, true}, {Options{Token: "secret", Insecure: true}, distant, true}, {Options{}, distant, true},
		{Options{Token: "secret\n"}, local, false},
		{Options{}, "", false}, {Options{}, "localhost", false}, {Options{}, "http://localhost", false},
	} {
		if err := c.options.checkSeed(c.addr); (err == nil) != c.allowed {
			t.Errorf("dialling %q with %+v gave %v", c.addr, c.options, err)
		}
	}
	for _, c := range []struct {
		options     Options
		seed, named string
		followed    bool
	}{
		{plain, local, "127.0.0.1:2", true}, {plain, local, distant, false}, {encrypted, local, distant, true},
		{plain, distant, "other.example:1", true}, {plain, distant, local, false}, {encrypted, distant, "0.0.0.0:1", false},
		{plain, local, "", false}, {Options{SeedsOnly: true}, local, "127.0.0.1:2", false},
	} {
		if c.options.mayFollow(c.named, []string{c.seed}) != c.followed {
			t.Errorf("from %s with %+v, following %q should be %t", c.seed, c.options, c.named, c.followed)
		}
	}
}
