package peer

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/grpc/metadata"

	"github.com/tartandb/tartan/region"
)

const headerName = "tartan-route"

// header goes with every call of a link, so that a node which has taken over an address is never mistaken for the one that
// had it, nor a copy of a node for the node. It is written as "cluster/to/from/boot/address".
type header struct {
	cluster  string
	to, from region.NodeID
	boot     uint64 // the caller's
	addr     string // the caller's
}

// readHeader leaves zero whatever a call does not have. The first release sent only three fields.
func readHeader(ctx context.Context) (h header) {
	rest := strings.Join(metadata.ValueFromIncomingContext(ctx, headerName), "")
	h.cluster, rest, _ = strings.Cut(rest, "/")
	number := func() uint64 {
		var field string
		field, rest, _ = strings.Cut(rest, "/")
		value, _ := strconv.ParseUint(field, 16, 64)
		return value
	}
	h.to, h.from, h.boot = region.NodeID(number()), region.NodeID(number()), number()
	h.addr = rest
	return h
}

func (h header) credentials() perCall {
	return perCall{headerName: fmt.Sprintf("%s/%s/%s/%x/%s", h.cluster, h.to, h.from, h.boot, h.addr)}
}

// perCall adds fixed metadata to every call on a connection.
type perCall map[string]string

func (p perCall) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return p, nil
}
func (p perCall) RequireTransportSecurity() bool { return false }
