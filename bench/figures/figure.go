// Package figures holds what a run measured, and draws it as text, Markdown and SVG.
package figures

import (
	"fmt"
	"math"
	"strconv"
)

// Unit is what a figure counts.
type Unit string

// The units. More is better for the two rates, and less for the rest.
const (
	PerSecond     Unit = "calls/s"
	RowsPerSecond Unit = "rows/s"
	Seconds       Unit = "s"
	Bytes         Unit = "bytes"
	Cores         Unit = "cores"
	Times         Unit = "x" // Ours is a ratio already, and there is no Theirs
)

// Figure is one piece of work, measured on Tartan and on what it is held against.
type Figure struct {
	Work    string  `json:"work"`
	Variant string  `json:"variant,omitempty"` // the interface, where the same work is done through several
	Unit    Unit    `json:"unit"`
	Ours    float64 `json:"ours"`
	Theirs  float64 `json:"theirs,omitempty"` // 0 when it was not measured
	Peer    string  `json:"peer,omitempty"`
	Target  float64 `json:"target,omitempty"` // the least Ratio that meets it; 0 for a figure given for reference
	Rival   bool    `json:"rival,omitempty"`  // the peer is a product that one might choose instead, doing the same work
}

// Name is the work and its variant.
func (f Figure) Name() string {
	if f.Variant == "" {
		return f.Work
	}
	return f.Work + " [" + f.Variant + "]"
}

// Ratio is how many times better Tartan did than the peer, or 0 when either was not measured.
func (f Figure) Ratio() float64 {
	switch {
	case f.Unit == Times:
		return f.Ours
	case f.Ours == 0 || f.Theirs == 0:
		return 0
	case f.Unit == PerSecond || f.Unit == RowsPerSecond:
		return f.Ours / f.Theirs
	}
	return f.Theirs / f.Ours
}

// Missed reports whether the figure was measured and falls short of its target.
func (f Figure) Missed() bool { return f.Ratio() > 0 && f.Ratio() < f.Target }

// facesRival reports whether the figure counts in the score. A mean of other figures does not.
func (f Figure) facesRival() bool { return f.Rival && f.Unit != Times && f.Ratio() > 0 }

// Lost reports whether a rival did at least as well, whatever the target allows.
func (f Figure) Lost() bool { return f.facesRival() && f.Ratio() <= 1 }

// columns returns the text of ours, theirs, the ratio and the target.
func (f Figure) columns() (ours, theirs, ratio, target string) {
	if f.Unit != Times {
		ours, theirs = f.Unit.Format(f.Ours), f.Unit.Format(f.Theirs)
	}
	if f.Target > 0 {
		target = strconv.FormatFloat(f.Target, 'g', 3, 64) + "x"
	}
	return ours, theirs, Times.Format(f.Ratio()), target
}

// Format writes a value to three digits. Zero, which stands for not measured, is a dash.
func (u Unit) Format(value float64) string {
	switch {
	case value == 0:
		return "-"
	case u == PerSecond:
		return Count(value) + "/s"
	case u == RowsPerSecond:
		return Count(value) + " rows/s"
	case u == Seconds:
		return scaled(value*1e9, 1000, " ns", " µs", " ms", " s")
	case u == Bytes:
		return scaled(value, 1024, " B", " KiB", " MiB", " GiB")
	case u == Cores:
		return threeDigits(value*100) + "% of a core"
	}
	return fmt.Sprintf("%.2fx", value)
}

// Count writes a number as 950, 12.5k or 6M.
func Count[N int | float64](value N) string { return scaled(float64(value), 1000, "", "k", "M", "G") }

func scaled(value, step float64, suffixes ...string) string {
	for len(suffixes) > 1 && math.Round(value) >= step {
		value, suffixes = value/step, suffixes[1:]
	}
	return threeDigits(value) + suffixes[0]
}

func threeDigits(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

// CappedMean is the geometric mean of the figures' ratios, each counted as at most limit.
func CappedMean(list []Figure, limit float64) float64 {
	sum := 0.0
	for _, figure := range list {
		sum += math.Log(min(figure.Ratio(), limit))
	}
	return math.Exp(sum / float64(len(list)))
}
