package figures

import (
	"fmt"
	"strings"
)

// Columns have fixed widths, so that each line can be printed as soon as it is measured.
const textLayout = "%-58s %16s %16s  %-22s %8s %7s %s"

// TextHeader names the columns of Text.
func TextHeader() string {
	return strings.TrimSpace(fmt.Sprintf(textLayout, "work", "ours", "peer", "", "ratio", "target", ""))
}

// Text is the figure as one line for a terminal.
func (f Figure) Text() string {
	ours, theirs, ratio, target := f.columns()
	verdict := ""
	if f.Lost() {
		verdict = "LOST"
	} else if f.Missed() {
		verdict = "MISSED"
	}
	return strings.TrimSpace(fmt.Sprintf(textLayout, f.Name(), ours, theirs, f.Peer, ratio, target, verdict))
}
