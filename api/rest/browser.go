package rest

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
)

// checkBrowser refuses a request that another site's page made the user's browser send. Reads are refused too, which
// http.CrossOriginProtection would let through: a page could time them, or run up the server's load.
func (c *call) checkBrowser() error {
	if err := c.checkHost(); err != nil {
		return err
	}
	origin, site := c.header("Origin"), c.header("Sec-Fetch-Site")
	if site == "same-origin" || site == "none" || c.allowOrigin() {
		return nil
	}
	// Browsers send Sec-Fetch-Site only to HTTPS and to localhost, and other clients send neither header.
	if _, host, _ := strings.Cut(origin, "://"); site == "" && (origin == "" || host == c.request.Host) {
		return nil
	}
	return model.ErrPermissionDenied.Errorf("a page of another site may not call this server, unless --allow-origin names it")
}

// checkHost refuses a host name that an attacker could have pointed at this server to pass for its own site. With
// tokens, doing so gains nothing.
func (c *call) checkHost() error {
	if c.Tokens != nil {
		return nil
	}
	host := (&url.URL{Host: c.request.Host}).Hostname()
	if _, err := netip.ParseAddr(host); err == nil || host == "" {
		return nil
	}
	named := func(name string) bool { return strings.EqualFold(name, host) }
	if named("localhost") || slices.ContainsFunc(c.Hosts, named) {
		return nil
	}
	return model.ErrPermissionDenied.Errorf(
		"this server has no tokens, so it answers only to its IP address, localhost and the names in --allow-host, not %s", model.Quote(host))
}

// allowOrigin reports whether the calling page's origin is one of Origins, and if so tells the browser.
func (c *call) allowOrigin() bool {
	origin := c.header("Origin")
	if !slices.Contains(c.Origins, origin) {
		return false
	}
	c.reply.writer.Header().Set("Access-Control-Allow-Origin", origin)
	c.reply.writer.Header().Set("Access-Control-Expose-Headers", "ETag")
	c.reply.writer.Header().Set("Vary", "Origin")
	return true
}

func (c *call) answerPreflight(methods string) {
	if c.allowOrigin() {
		c.reply.writer.Header().Set("Access-Control-Allow-Methods", methods)
		c.reply.writer.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, If-Match, If-None-Match, Last-Event-ID")
		c.reply.writer.Header().Set("Access-Control-Max-Age", "600")
	}
}
