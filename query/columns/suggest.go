package columns

import (
	"strings"

	"github.com/tartandb/tartan/model"
)

// Suggest returns the end of an error message that offers the known name which is nearest to a wrong one, or "" if none is near.
func Suggest(wrong string, known []string) string {
	const longest = 100
	nearest, least := "", min(len(wrong)/3+1, len(wrong)-1)+1
	for _, name := range known {
		if max(len(name), len(wrong)) <= longest && name != wrong {
			if d := editDistance(strings.ToLower(wrong), strings.ToLower(name)); d < least {
				nearest, least = name, d
			}
		}
	}
	if nearest == "" {
		return ""
	}
	return "; did you mean " + model.Quote(nearest) + "?"
}

// editDistance counts the bytes to add, drop or change, and the neighbours to swap, that turn a into b.
func editDistance(a, b string) int {
	earlier, previous, current := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range current {
		current[j] = j
	}
	for i := 1; i <= len(a); i++ {
		earlier, previous, current = previous, current, earlier
		current[0] = i
		for j := 1; j <= len(b); j++ {
			current[j] = min(previous[j], current[j-1], previous[j-1]) + 1
			if a[i-1] == b[j-1] {
				current[j] = previous[j-1]
			} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				current[j] = min(current[j], earlier[j-2]+1)
			}
		}
	}
	return current[len(b)]
}
