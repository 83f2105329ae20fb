package figures

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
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

// Score counts the figures that were measured against a target, and those of them that met it.
func (r *Report) Score() (met, targets int) {
	for _, section := range r.Sections {
		for _, figure := range section.Figures {
			if figure.Target > 0 && figure.Ratio() > 0 {
				targets++
				if !figure.Missed() {
					met++
				}
			}
		}
	}
	return met, targets
}
