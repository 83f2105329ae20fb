package metrics

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/model"
)

// A flood of refusals must not fill the disk. Strangers have an allowance apart, so that they cannot hide a token's refusals.
const (
	refusalsPerSecond = 10
	refusalsAtOnce    = 500
)

// allowance limits the lines of one kind in the log. It is safe for concurrent use.
type allowance struct {
	limiter *rate.Limiter
	omitted atomic.Int64
}

func newAllowance(perSecond rate.Limit, atOnce int) *allowance {
	return &allowance{limiter: rate.NewLimiter(perSecond, atOnce)}
}

// admit reports whether a line may be logged. If so, it adds to the line how many were left out since the last.
func (a *allowance) admit(line *slog.Record) bool {
	if !a.limiter.Allow() {
		a.omitted.Add(1)
		return false
	}
	if omitted := a.omitted.Swap(0); omitted > 0 {
		line.Add("omitted", omitted)
	}
	return true
}

// IsRefusal reports whether err turns a caller away for who it is.
func IsRefusal(err error) bool {
	if err == nil {
		return false
	}
	code := model.CodeOf(err)
	return code == model.ErrUnauthenticated || code == model.ErrPermissionDenied
}

// Audit logs who made a call and how it ended, whatever the log's level. The details are pairs of name and value, as for slog.
func (r *Registry) Audit(ctx context.Context, api, call string, err error, details ...any) {
	line := newLine(ctx, slog.LevelInfo, "audit", api, call, err, details)
	if IsRefusal(err) {
		allowed := r.refusals
		if auth.TokenOf(ctx) == nil {
			allowed = r.strangers
		}
		if !allowed.admit(&line) {
			return
		}
	}
	_ = r.logger.Handler().Handle(ctx, line) // there is nowhere to report a failure to log
}

// newLine describes a call that has ended.
func newLine(ctx context.Context, level slog.Level, message, api, call string, err error, details []any) slog.Record {
	line := slog.NewRecord(time.Now(), level, message, 0)
	line.Add("token", auth.TokenOf(ctx).Name(), "from", auth.AddressOf(ctx), "api", api, "call", call)
	line.Add(details...)
	if err == nil {
		line.Add("code", string(succeeded))
	} else {
		line.Add("code", string(model.CodeOf(err)), "error", err.Error())
	}
	return line
}

// maxLoggedBytes bounds each text of a caller's that goes into the log.
const maxLoggedBytes = 2 << 10

// Clip returns a copy of a caller's text that is short enough to log.
func Clip(text string) string {
	if len(text) > maxLoggedBytes {
		return strings.ToValidUTF8(text[:maxLoggedBytes], "") + "..."
	}
	return strings.Clone(text)
}
