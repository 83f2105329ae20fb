package bigtable

import (
	"cmp"
	"encoding/base64"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tartandb/tartan/model"
)

// Clients retry UNAVAILABLE, ABORTED, DEADLINE_EXCEEDED and RESOURCE_EXHAUSTED on their own. So no lasting error gets
// one of those, and neither does a write that may have been applied.
var statusCodes = map[model.Code]codes.Code{
	model.ErrInvalid:            codes.InvalidArgument,
	model.ErrNotFound:           codes.NotFound,
	model.ErrAlreadyExists:      codes.AlreadyExists,
	model.ErrFailedPrecondition: codes.FailedPrecondition,
	model.ErrTooLarge:           codes.InvalidArgument,
	model.ErrBusy:               codes.Unavailable,
	model.ErrUnavailable:        codes.Unavailable,
	model.ErrOutcomeUnknown:     codes.Unknown,
	model.ErrDiskFull:           codes.FailedPrecondition,
	model.ErrCorrupt:            codes.DataLoss,
	model.ErrUnauthenticated:    codes.Unauthenticated,
	model.ErrPermissionDenied:   codes.PermissionDenied,
	model.ErrCanceled:           codes.Canceled,
	model.ErrDeadlineExceeded:   codes.DeadlineExceeded,
}

// statusError returns err with the service's status code. It leaves nil, and a status with no model.Code, as they are.
func statusError(err error) error {
	if err == nil {
		return nil
	}
	code, known := statusCodes[model.CodeOf(err)]
	if !known {
		if _, isStatus := err.(interface{ GRPCStatus() *status.Status }); isStatus {
			return err
		}
		code = codes.Internal
	}
	return status.Error(code, strings.ToValidUTF8(err.Error(), "?"))
}

// rowTooLarge has the detail by which Java's client recognises the error, and can skip the row.
func rowTooLarge(key string, limit int64) error {
	refusal, err := status.Newf(codes.FailedPrecondition,
		"row %s is over the limit of %d bytes for one read, which is a quarter of --memory and at most 256 MiB; use a filter to read it in parts",
		model.Quote(key), limit,
	).WithDetails(&errdetails.ErrorInfo{
		Reason: "LargeRowReadError", Domain: "bigtable.googleapis.com",
		Metadata: map[string]string{"rowKeyBase64Encoded": base64.StdEncoding.EncodeToString([]byte(key))},
	})
	return cmp.Or(err, refusal.Err())
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

func unsupported(feature string) error {
	return status.Errorf(codes.Unimplemented, "Tartan does not support %s", feature)
}
