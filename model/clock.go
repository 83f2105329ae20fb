package model

import "time"

// MaxClockSkew is how far the clocks of two machines may differ and still agree. It bounds how early a leader can expire data.
const MaxClockSkew = 5 * time.Second

// FormatTime writes a time in microseconds for a message, in a form that the commands take back.
func FormatTime(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339Nano) }
