package model

import (
	"math"
	"time"
)

// Limits on a request. Input past one is refused with ErrTooLarge. The first six are Bigtable's.
const (
	MaxKeyBytes       = 4 << 10
	MaxQualifierBytes = 16 << 10
	MaxValueBytes     = 100 << 20
	MaxMutations      = 100_000 // in one call of Store.Write
	MaxRequestBytes   = 256 << 20
	MaxFilterDepth    = 20 // also the depth of a Rule

	MaxTableNameBytes  = 255
	MaxFamilyNameBytes = 64
	MaxFamilies        = 1000 // in one table
	MaxSplits          = 10_000
	MaxTokenBytes      = 256
	MaxSQLBytes        = 1 << 20
)

// MaxRowBytes is the most that an interface gathers for one row. A larger row is read in pieces or pages.
const MaxRowBytes = 256 << 20

// MaxTimestamp leaves room for the exclusive end of a TimeRange.
const MaxTimestamp = math.MaxInt64 - 1

// TokenLifetime is how long a row remembers a Write.Token.
const TokenLifetime = 15 * time.Minute
