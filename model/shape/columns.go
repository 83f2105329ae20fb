package shape

import (
	"strings"

	"github.com/tartandb/tartan/model"
)

// ParseColumns reads a list such as "info,orders:2027-01-02", in which each item is a family or one column.
func ParseColumns(list string) ([]model.Columns, error) {
	var columns []model.Columns
	for _, item := range Split(list, ',') {
		selected := model.ParseColumns(Unescape(item))
		if selected.Family == "" {
			return nil, model.ErrInvalid.Errorf("each item in the columns %s must be family or family:qualifier", model.Quote(list))
		}
		columns = append(columns, selected)
	}
	return columns, nil
}

// Cut is strings.Cut at the first separator that no backslash escapes. Both parts keep their escapes.
func Cut(text string, separator byte) (before, after string, found bool) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case separator:
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

// Split is strings.Split at each separator that no backslash escapes. The parts keep their escapes.
func Split(text string, separator byte) []string {
	var parts []string
	for more := true; more; {
		var part string
		part, text, more = Cut(text, separator)
		parts = append(parts, part)
	}
	return parts
}

var unescaper = strings.NewReplacer(`\,`, `,`, `\=`, `=`, `\\`, `\`)

// Unescape removes the backslash before ',', '=' or another backslash. Any other backslash stands for itself.
func Unescape(text string) string { return unescaper.Replace(text) }
