package postgres

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/syntax"
)

// The states of a session's own errors, by PostgreSQL's names.
const (
	protocolViolation    syntax.State = "08P01"
	outOfRange           syntax.State = "22003"
	invalidCharacter     syntax.State = "22021"
	invalidParameter     syntax.State = "22023"
	invalidBinary        syntax.State = "22P03"
	noActiveTransaction  syntax.State = "25P01"
	inFailedTransaction  syntax.State = "25P02"
	invalidStatementName syntax.State = "26000"
	invalidAuthorization syntax.State = "28000"
	invalidCursorName    syntax.State = "34000"
	invalidSavepoint     syntax.State = "3B001"
	invalidCatalogName   syntax.State = "3D000"
	duplicateCursor      syntax.State = "42P03"
	duplicateStatement   syntax.State = "42P05"
	adminShutdown        syntax.State = "57P01"
)

var states = map[model.Code]syntax.State{
	model.ErrInvalid: syntax.DataException, model.ErrNotFound: syntax.UndefinedObject, model.ErrFailedPrecondition: "55000",
	model.ErrTooLarge: "54000", model.ErrBusy: "53000", model.ErrDiskFull: "53100", model.ErrUnavailable: "58000", model.ErrCorrupt: "XX001",
	model.ErrUnauthenticated: "28P01", model.ErrPermissionDenied: "42501", model.ErrCanceled: "57014", model.ErrDeadlineExceeded: "57014",
}

var (
	errShutdown = refuse(adminShutdown, "the server is shutting down")
	errCanceled = model.ErrCanceled.Errorf("the statement was canceled at the client's request")
	// errResultChanged has PostgreSQL's words and routine, on which drivers prepare a statement again.
	errResultChanged = refuse(syntax.FeatureNotSupported, "cached plan must not change result type")
)

// refuse returns an error that has a state, but no place in a statement.
func refuse(state syntax.State, format string, args ...any) error {
	cause := model.ErrInvalid.Errorf(format, args...)
	return &syntax.Error{State: state, Offset: -1, Message: cause.Error(), Cause: cause}
}

// errorResponse words an error, which may be about a statement.
func errorResponse(severity string, err error, in *statement) *pgproto3.ErrorResponse {
	response := &pgproto3.ErrorResponse{Severity: severity, SeverityUnlocalized: severity, Code: "XX000", Message: err.Error()}
	if state, found := states[model.CodeOf(err)]; found {
		response.Code = string(state)
	}
	if fault, found := errors.AsType[*syntax.Error](err); found {
		response.Code, response.Message = string(fault.State), fault.Message
		if in != nil && fault.Offset >= 0 && in.Offset >= 0 {
			response.Position = int32(utf8.RuneCountInString(in.text[:min(in.Offset+fault.Offset, len(in.text))]) + 1)
		}
	} else if errors.Is(err, expr.ErrMisfit) {
		response.Code = string(syntax.InvalidText)
	}
	if errors.Is(err, errResultChanged) {
		response.Routine, response.Hint = "RevalidateCachedQuery", "A column is new or has changed its type. Prepare the statement again."
	}
	response.Message = printable(response.Message)
	return response
}

func warning(message string) *pgproto3.NoticeResponse {
	return &pgproto3.NoticeResponse{Severity: "WARNING", SeverityUnlocalized: "WARNING", Code: "01000", Message: printable(message)}
}

// printable makes any bytes safe as a string of the protocol, which is UTF-8 and ends at a zero.
func printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
