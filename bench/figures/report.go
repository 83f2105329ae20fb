package figures

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// Report is the figures of one or more runs.
type Report struct {
	Sections []*Section `json:"sections"`
}

// Section is the figures of one suite, all from the same run.
type Section struct {
	Suite   string   `json:"suite"`
	Title   string   `json:"title"`
	Command string   `json:"command"`
	Machine string   `json:"machine"`
	Figures []Figure `json:"figures"`
}

// Load reads a saved report. A file that does not exist is an empty one.
func Load(path string) (*Report, error) {
	report := &Report{}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return report, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, report); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return report, nil
}

// Save writes the report as JSON.
func (r *Report) Save(path string) error {
	data, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o644)
}

// Put adds a section, in place of an earlier one of the same suite.
func (r *Report) Put(section *Section) {
	if i := slices.IndexFunc(r.Sections, func(s *Section) bool { return s.Suite == section.Suite }); i >= 0 {
		r.Sections[i] = section
		return
	}
	r.Sections = append(r.Sections, section)
}

// Score keeps two kinds of line apart. Only those that face a rival say how fast Tartan is. The others hold it against
// itself, a limit or a server that does nothing, and are checks on how its costs grow.
type Score struct {
	Rivals, Wins   int
	Checks, Passed int
}

func (s Score) String() string {
	return fmt.Sprintf("Tartan wins %d of the %d lines that face a rival. Apart from the score, %d of %d checks on growth and overhead pass.",
		s.Wins, s.Rivals, s.Passed, s.Checks)
}

// Score counts the figures that were measured on both sides.
func (r *Report) Score() (score Score) {
	for _, section := range r.Sections {
		for _, figure := range section.Figures {
			switch {
			case figure.facesRival():
				if score.Rivals++; !figure.Lost() {
					score.Wins++
				}
			case !figure.Rival && figure.Target > 0 && figure.Ratio() > 0:
				if score.Checks++; !figure.Missed() {
					score.Passed++
				}
			}
		}
	}
	return score
}

// contest is the lines of one section that face one rival, from the worst ratio to the best.
type contest struct {
	*Section
	rival string
	lines []Figure
}

// contests returns them from the one with the worst line to the one whose worst is best.
func (r *Report) contests() (contests []contest) {
	for _, section := range r.Sections {
		byRival := map[string][]Figure{}
		for _, figure := range section.Figures {
			if figure.facesRival() {
				byRival[figure.Peer] = append(byRival[figure.Peer], figure)
			}
		}
		for _, rival := range slices.Sorted(maps.Keys(byRival)) {
			slices.SortStableFunc(byRival[rival], byRatio)
			contests = append(contests, contest{section, rival, byRival[rival]})
		}
	}
	slices.SortStableFunc(contests, func(a, b contest) int { return byRatio(a.lines[0], b.lines[0]) })
	return contests
}

func byRatio(a, b Figure) int { return cmp.Compare(a.Ratio(), b.Ratio()) }
