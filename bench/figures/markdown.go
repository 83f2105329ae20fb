package figures

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The generated part of a page lies between these two lines.
const (
	beginMark = "<!-- figures: drawn by bench; do not edit -->\n"
	endMark   = "<!-- end of figures -->\n"
)

// Draw replaces the generated part of a Markdown page with the report's tables, and writes the chart beside the page.
func (r *Report) Draw(page string) error {
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(text), beginMark)
	_, after, found := strings.Cut(rest, endMark)
	if !found {
		return fmt.Errorf("%s needs the line %q and, after it, %q", page, beginMark, endMark)
	}
	chart := strings.TrimSuffix(page, filepath.Ext(page)) + ".svg"
	if err := os.WriteFile(chart, []byte(r.chart()), 0o644); err != nil {
		return err
	}
	return os.WriteFile(page, []byte(before+beginMark+r.markdown(filepath.Base(chart))+endMark+after), 0o644)
}

func (r *Report) markdown(chart string) string {
	var out strings.Builder
	met, targets := r.Score()
	fmt.Fprintf(&out, "\n%d of %d targets are met. A ratio in **bold** misses its target.\n\n", met, targets)
	fmt.Fprintf(&out, "![Tartan's ratio to each peer](%s)\n\n", chart)
	for _, section := range r.Sections {
		fmt.Fprintf(&out, "### %s\n\n`%s` on %s.\n\n", section.Title, section.Command, section.Machine)
		if slices.ContainsFunc(section.Figures, func(f Figure) bool { return f.Variant != "" }) {
			writeGrid(&out, section.Figures)
		} else {
			writeList(&out, section.Figures)
		}
		out.WriteString("\n")
	}
	return out.String()
}

func writeList(out *strings.Builder, list []Figure) {
	out.WriteString("| Work | Tartan | Against | Theirs | Ratio | Target |\n|---|--:|---|--:|--:|--:|\n")
	for _, figure := range list {
		ours, theirs, ratio, target := figure.columns()
		writeRow(out, figure.Work, ours, figure.Peer, theirs, figure.marked(ratio), target)
	}
}

func writeGrid(out *strings.Builder, list []Figure) {
	var works, variants []string
	cells := map[[2]string]string{}
	for _, figure := range list {
		if !slices.Contains(works, figure.Work) {
			works = append(works, figure.Work)
		}
		if !slices.Contains(variants, figure.Variant) {
			variants = append(variants, figure.Variant)
		}
		ours, _, ratio, _ := figure.columns()
		cells[[2]string{figure.Work, figure.Variant}] = fmt.Sprintf("%s (%s)", ours, figure.marked(ratio))
	}
	writeRow(out, append([]string{"Work"}, variants...)...)
	out.WriteString("|---|" + strings.Repeat("--:|", len(variants)) + "\n")
	for _, work := range works {
		row := []string{work}
		for _, variant := range variants {
			row = append(row, cells[[2]string{work, variant}])
		}
		writeRow(out, row...)
	}
}

func writeRow(out *strings.Builder, cells ...string) {
	out.WriteString("| " + strings.Join(cells, " | ") + " |\n")
}

func (f Figure) marked(ratio string) string {
	if f.Missed() {
		return "**" + ratio + "**"
	}
	return ratio
}
