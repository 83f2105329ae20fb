package model

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

// Code is a kind of failure. Test for one with errors.Is. Its text is the code that REST reports.
type Code string

// Every error from a Store has one of these codes.
const (
	ErrInvalid            Code = "invalid_argument"
	ErrNotFound           Code = "not_found"
	ErrAlreadyExists      Code = "already_exists"
	ErrFailedPrecondition Code = "failed_precondition" // the stored state forbids the request
	ErrTooLarge           Code = "too_large"           // past a stated limit; a retry cannot succeed
	ErrBusy               Code = "busy"                // too much concurrent work; nothing was done
	ErrUnavailable        Code = "unavailable"         // a definite refusal; nothing was written and a retry is safe
	ErrOutcomeUnknown     Code = "outcome_unknown"     // the write may or may not apply
	ErrDiskFull           Code = "disk_full"
	ErrCorrupt            Code = "corrupt" // stored bytes are damaged; the message names the file
	ErrUnauthenticated    Code = "unauthenticated"
	ErrPermissionDenied   Code = "permission_denied"
	ErrCanceled           Code = "canceled"
	ErrDeadlineExceeded   Code = "deadline_exceeded"
	ErrInternal           Code = "internal"
)

func (c Code) Error() string { return string(c) }

// Errorf returns an error of kind c whose text is just the formatted message. The %w verb works.
func (c Code) Errorf(format string, args ...any) error {
	return &codedError{code: c, cause: fmt.Errorf(format, args...)}
}

type codedError struct {
	code  Code
	cause error
}

func (e *codedError) Error() string   { return e.cause.Error() }
func (e *codedError) Unwrap() []error { return []error{e.code, e.cause} }

// CodeOf returns the outermost code in err, which must not be nil. An error without one is ErrInternal.
func CodeOf(err error) Code {
	if code, found := errors.AsType[Code](err); found {
		return code
	}
	switch {
	case errors.Is(err, context.Canceled):
		return ErrCanceled
	case errors.Is(err, context.DeadlineExceeded):
		return ErrDeadlineExceeded
	}
	return ErrInternal
}

// Quote makes a user's bytes safe and short enough for a message.
func Quote(text string) string {
	const shown = 100
	if len(text) > shown {
		return strconv.Quote(text[:shown]) + "..."
	}
	return strconv.Quote(text)
}
