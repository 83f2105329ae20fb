package figures

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart's geometry, in pixels. Its axis is logarithmic, so a loss by half is as long as a win by two.
const (
	chartWidth   = 920
	chartTop     = 64
	lineHeight   = 17
	labelsEnd    = 370
	pixelsPer2x  = 60
	leastRatio   = 0.25
	largestRatio = 64
)

func chartX(ratio float64) float64 {
	return labelsEnd + 10 + pixelsPer2x*math.Log2(min(max(ratio, leastRatio), largestRatio)/leastRatio)
}

// chart draws a bar from 1x to the ratio of every figure that was measured against a rival.
func (r *Report) chart() string {
	var bars strings.Builder
	y := chartTop
	for _, c := range r.contests() {
		y += lineHeight
		fmt.Fprintf(&bars, `<text x="10" y="%d" font-weight="bold">%s (%s)</text>`+"\n", y, html.EscapeString(c.Title), html.EscapeString(c.rival))
		for _, figure := range c.lines {
			y += lineHeight
			writeBar(&bars, figure, y)
		}
		y += lineHeight / 2
	}

	var out strings.Builder
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="10" y="20" font-size="15" font-weight="bold">How many times better Tartan does than its rival</text>
<text x="10" y="38">Orange is a loss, and blue a win.</text>
`, chartWidth, y+lineHeight)
	for ratio := leastRatio; ratio <= largestRatio; ratio *= 2 {
		fmt.Fprintf(&out, `<path d="M%.0f %dV%d" stroke="#e3e3e3"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%gx</text>`+"\n",
			chartX(ratio), chartTop, y, chartTop-5, ratio)
	}
	return out.String() + bars.String() + "</svg>\n"
}

func writeBar(out *strings.Builder, figure Figure, y int) {
	colour := "#2166ac"
	if figure.Lost() {
		colour = "#e08214"
	}
	left, right := chartX(min(figure.Ratio(), 1)), chartX(max(figure.Ratio(), 1))
	fmt.Fprintf(out, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelsEnd, y, html.EscapeString(figure.Name()))
	fmt.Fprintf(out, `<rect x="%.1f" y="%d" width="%.1f" height="12" fill="%s"/>`, left, y-10, max(right-left, 1), colour)
	fmt.Fprintf(out, `<text x="%.1f" y="%d">%s</text>`+"\n", right+5, y, Times.Format(figure.Ratio()))
}
