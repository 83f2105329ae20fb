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

// markdown gives the score, every loss, and a row for each rival in each suite.
func (r *Report) markdown(chart string) string {
	var losses, rivals strings.Builder
	var machines []string
	for _, c := range r.contests() {
		wins := len(c.lines)
		for _, figure := range c.lines {
			if figure.Lost() {
				wins--
				ours, theirs, ratio, _ := figure.columns()
				writeRow(&losses, "`"+c.Suite+"`", figure.Name(), ours, c.rival, theirs, ratio)
			}
		}
		last := len(c.lines) - 1
		writeRow(&rivals, "`"+c.Command+"`", c.Title, c.rival, fmt.Sprintf("%d of %d", wins, len(c.lines)),
			Times.Format(c.lines[0].Ratio()), Times.Format(c.lines[last/2].Ratio()), Times.Format(c.lines[last].Ratio()))
		if !slices.Contains(machines, c.Machine) {
			machines = append(machines, c.Machine)
		}
	}
	score := r.Score()
	return fmt.Sprintf(`
Tartan wins %d of the %d lines that face a rival, on %s. It loses these:

| Suite | Work | Tartan | Rival | Theirs | Ratio |
|---|---|--:|---|--:|--:|
%s
[The chart](%s) has every line. By suite and rival, they are:

| Command | Work | Rival | Wins | Worst | Median | Best |
|---|---|---|--:|--:|--:|--:|
%s
`, score.Wins, score.Rivals, strings.Join(machines, " and on "), &losses, chart, &rivals)
}

func writeRow(out *strings.Builder, cells ...string) {
	out.WriteString("| " + strings.Join(cells, " | ") + " |\n")
}
