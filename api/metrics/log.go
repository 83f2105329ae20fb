package metrics

import (
	"context"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/tartandb/tartan/model"
)

// Recovered logs a handler's panic with its stack, and returns the error for the caller, which reveals neither.
func (c *Call) Recovered(value any) error {
	c.registry.logger.Error("request panicked", "api", c.api, "call", c.name, "panic", value, "stack", string(debug.Stack()))
	return model.ErrInternal.Errorf("the server met a fault of its own; its log has the details")
}

// When everything is slow, a sample says as much as the whole.
const (
	slowPerSecond = 1
	slowAtOnce    = 100
)

// Slow logs a call that took too long. The details are as for Audit.
func (r *Registry) Slow(ctx context.Context, api, call string, took time.Duration, err error, details ...any) {
	line := newLine(ctx, slog.LevelWarn, "slow request", api, call, err, append([]any{"took", took.Round(time.Microsecond)}, details...))
	if r.logger.Enabled(ctx, line.Level) && r.slow.admit(&line) {
		_ = r.logger.Handler().Handle(ctx, line) // there is nowhere to report a failure to log
	}
}

// log reports what an operator must act on as an error, and every other request at the debug level.
func (c *Call) log(code model.Code, err error, took time.Duration) {
	level := slog.LevelDebug
	if code == model.ErrInternal || code == model.ErrCorrupt {
		level = slog.LevelError
	}
	if !c.registry.logger.Enabled(context.Background(), level) {
		return
	}
	attributes := []slog.Attr{slog.String("api", c.api), slog.String("call", c.name), slog.String("code", string(code)), slog.Duration("took", took)}
	if err != nil {
		attributes = append(attributes, slog.String("error", err.Error()))
	}
	c.registry.logger.LogAttrs(context.Background(), level, "request", attributes...)
}
