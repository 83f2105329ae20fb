package wire

import (
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

const errorDomain = "tartan"

// Of the model's codes that share a gRPC code, the first is the one that a bare status stands for.
var statusCodes = []struct {
	model model.Code
	grpc  codes.Code
}{
	{model.ErrInternal, codes.Internal},
	{model.ErrInvalid, codes.InvalidArgument},
	{model.ErrTooLarge, codes.InvalidArgument},
	{model.ErrNotFound, codes.NotFound},
	{model.ErrAlreadyExists, codes.AlreadyExists},
	{model.ErrFailedPrecondition, codes.FailedPrecondition},
	{model.ErrBusy, codes.ResourceExhausted},
	{model.ErrDiskFull, codes.ResourceExhausted},
	{model.ErrUnavailable, codes.Unavailable},
	{model.ErrOutcomeUnknown, codes.Unknown}, // not one of the codes on which gRPC clients retry
	{model.ErrCorrupt, codes.DataLoss},
	{model.ErrUnauthenticated, codes.Unauthenticated},
	{model.ErrPermissionDenied, codes.PermissionDenied},
	{model.ErrCanceled, codes.Canceled},
	{model.ErrDeadlineExceeded, codes.DeadlineExceeded},
}

// GRPCCode returns the gRPC code that is closest to a model code.
func GRPCCode(code model.Code) codes.Code {
	for _, pair := range statusCodes {
		if pair.model == code {
			return pair.grpc
		}
	}
	return codes.Internal
}

// ToStatus returns err as a gRPC status error from which FromStatus restores the model.Code. It leaves alone nil, and an
// error that is itself a status.
func ToStatus(err error) error {
	if _, isStatus := err.(interface{ GRPCStatus() *status.Status }); isStatus || err == nil {
		return err
	}
	code := model.CodeOf(err)
	plain := status.New(GRPCCode(code), strings.ToValidUTF8(err.Error(), "\uFFFD"))
	detailed, err := plain.WithDetails(&errdetails.ErrorInfo{Domain: errorDomain, Reason: string(code)})
	if err != nil {
		return plain.Err()
	}
	return detailed.Err()
}

// FromStatus returns the error of a gRPC call as an error with a model.Code, or nil for nil. Unless Answered(err), the
// code says nothing about whether the call took effect: a connection that broke during a write is ErrUnavailable.
func FromStatus(err error) error {
	if err == nil {
		return nil
	}
	s := status.Convert(err)
	if code, found := carriedCode(s); found {
		return codec.NewError(code, s.Message())
	}
	for _, pair := range statusCodes {
		// Only a store can say that an outcome is unknown. From gRPC itself, Unknown is just a failure.
		if pair.grpc == s.Code() && pair.model != model.ErrOutcomeUnknown {
			return codec.NewError(pair.model, s.Message())
		}
	}
	return model.ErrInternal.Errorf("%s", s.Message())
}

// Answered reports whether the error of a gRPC call is the server's verdict, rather than a failure of the transport or
// the end of the caller's context.
func Answered(err error) bool {
	s := status.Convert(err)
	_, found := carriedCode(s)
	return found || s.Code() == codes.Unauthenticated || s.Code() == codes.PermissionDenied
}

func carriedCode(s *status.Status) (code model.Code, found bool) {
	for _, detail := range s.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok && info.Domain == errorDomain {
			return model.Code(info.Reason), true
		}
	}
	return "", false
}
