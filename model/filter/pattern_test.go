package filter

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"rsc.io/binaryregexp"
	"rsc.io/binaryregexp/syntax"

	"github.com/tartandb/tartan/model"
)

func drawPattern(t *rapid.T, depth int) string {
	atoms := []string{"a", "b", "ab", "ba", "A", " ", `\n`, `\xe9`, `\xc9`, ".", ".*", `\C`, `\C*`, "[ab]", "[^a]", `\w`, `\W`, "", "^", "$", `\b`, `\B`}
	forms := []string{"%s", "%s%s", "%s%s%s", "(?:%s|%s)", "(%s)*", "(?:%s)+?", "(?:%s)?", "(?:%s){1,3}", "(?i:%s)", "(?m:%s)", "(?s:%s)"}
	if depth == 0 {
		return rapid.SampledFrom(atoms).Draw(t, "atom")
	}
	form := rapid.SampledFrom(forms).Draw(t, "form")
	for range strings.Count(form, "%s") {
		form = strings.Replace(form, "%s", drawPattern(t, rapid.IntRange(0, depth-1).Draw(t, "depth")), 1)
	}
	return form
}

type fataler interface{ Fatalf(string, ...any) }

func checkAgainstRegexp(t fataler, source string, subjects []string) {
	matches, err := matcher(source)
	if err != nil {
		t.Fatalf("%q: %v", source, err)
	}
	plain := binaryregexp.MustCompile(`\A(?:` + goSyntax(source) + `)\z`)
	tree, _ := syntax.Parse(goSyntax(source), syntax.Perl)
	table := newAutomaton(pattern{source, tree}) // which a matcher would not use for so few subjects
	for _, subject := range subjects {
		want := plain.MatchString(subject)
		if got, decided := table.match(subject); matches(subject) != want || (decided && got != want) {
			t.Fatalf("%q on %q gives %t, and %t from the automaton; want %t", source, subject, matches(subject), got, want)
		}
	}
}

func TestMatchersAgreeWithThePlainRegexp(t *testing.T) {
	subject := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]byte("abA \n\xe9\xc9")), 0, 5), func(b []byte) string { return string(b) })
	subjects := rapid.SliceOfN(subject, 200, 200).Example(1)
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.IntRange(0, len(subjects)-20).Draw(t, "first")
		checkAgainstRegexp(t, drawPattern(t, rapid.IntRange(1, 4).Draw(t, "depth")), subjects[first:first+20])
	})
}

func randomSubjects(count, length int, alphabet string) []string {
	random, subjects := rand.New(rand.NewPCG(1, 1)), make([]string, count)
	for i := range subjects {
		subject := make([]byte, length)
		for j := range subject {
			subject[j] = alphabet[random.IntN(len(alphabet))]
		}
		subjects[i] = string(subject)
	}
	return subjects
}

func TestAPatternWithTooManyStatesStillMatches(t *testing.T) {
	checkAgainstRegexp(t, `[ab]*a[ab]{20}`, randomSubjects(1000, 40, "ab"))
}

func BenchmarkMatch(b *testing.B) {
	subjects := randomSubjects(1024, 100, "abcdefghijklmnopqrstuvwxyz0123456789")
	for i, pattern := range []string{`.*needle`, `.*needle.*`, `.*a.*`, `(?i).*(cat|dog).*`, `[a-z0-9]*\d{3}[a-z]+`} {
		b.Run(fmt.Sprint(i, pattern), func(b *testing.B) {
			matches, _ := matcher(pattern)
			for i := 0; b.Loop(); i++ {
				matches(subjects[i%len(subjects)])
			}
		})
	}
}

func FuzzMatcher(f *testing.F) {
	for _, pattern := range []string{`.*ab`, `(?i)\bA\C*b$`, `(?m:^a$)\n.+`, "[^\x80]{2}"} {
		f.Add(pattern, "ab")
	}
	f.Fuzz(func(t *testing.T, pattern, subject string) {
		if Validate(&model.Filter{Kind: model.FilterValueRegex, Pattern: pattern}) == nil {
			checkAgainstRegexp(t, pattern, []string{subject})
		}
	})
}
