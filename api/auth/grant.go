package auth

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// MinTokenBytes keeps a token from being guessed.
const MinTokenBytes = 16

// grant is what one line of the tokens file allows. It never changes.
type grant struct {
	scope  Scope
	name   string
	tables []pattern // nil for every table
}

// covers reports whether g surely allows all that other does.
func (g *grant) covers(other *grant) bool {
	if g.scope < other.scope || g.tables == nil {
		return g.scope >= other.scope
	}
	// A pattern that matches the text of another, stars and all, matches every name that the other does.
	dropped := func(old pattern) bool {
		return !slices.ContainsFunc(g.tables, func(p pattern) bool { return p.matches(string(old)) })
	}
	return other.tables != nil && !slices.ContainsFunc(other.tables, dropped)
}

// pattern is a table's name in which each * stands for any run of characters.
type pattern string

func (p pattern) matches(name string) bool {
	head, rest, starred := strings.Cut(string(p), "*")
	if !starred {
		return name == head
	}
	name, found := strings.CutPrefix(name, head)
	for found {
		var part string
		if part, rest, starred = strings.Cut(rest, "*"); !starred {
			return strings.HasSuffix(name, part)
		}
		_, name, found = strings.Cut(name, part)
	}
	return false
}

// parseGrants reads lines of the form "SCOPE TOKEN [name=NAME] [tables=PATTERN,...]", with comments from a '#' on.
func parseGrants(text string) (map[digest]*grant, error) {
	grants := map[digest]*grant{}
	for i, line := range strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n") {
		fields := strings.Fields(line)
		if len(fields) == 0 || isComment(fields[0]) {
			continue
		}
		g := &grant{name: fmt.Sprintf("line-%d", i+1)}
		token, err := g.parse(fields)
		if err == nil && grants[digestOf(token)] != nil {
			err = errors.New("this token is listed twice")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		grants[digestOf(token)] = g
	}
	if len(grants) == 0 {
		return nil, errors.New("no token is listed")
	}
	return grants, nil
}

func isComment(field string) bool { return strings.HasPrefix(field, "#") }

func (g *grant) parse(fields []string) (token string, err error) {
	g.scope = Read
	for g.scope <= Admin && g.scope.String() != fields[0] {
		g.scope++
	}
	// With the token left out, an option could be taken for it, and would be easy to guess.
	if g.scope > Admin || len(fields) < 2 || strings.HasPrefix(fields[1], "name=") || strings.HasPrefix(fields[1], "tables=") {
		return "", errors.New("want read, write or admin, then a space and a token")
	}
	token, options := fields[1], fields[2:]
	if len(token) < MinTokenBytes || strings.ContainsFunc(token, func(r rune) bool { return r < '!' || r > '~' }) {
		return "", fmt.Errorf("a token must be at least %d printable ASCII characters", MinTokenBytes)
	}
	if comment := slices.IndexFunc(options, isComment); comment >= 0 {
		options = options[:comment]
	}
	return token, g.parseOptions(options)
}

var (
	validName    = regexp.MustCompile(`^[\pL\pN_.@-]+$`) // a count here would add milliseconds to the start of every command
	validPattern = regexp.MustCompile(`^[\w./*:-]+$`)
)

func (g *grant) parseOptions(options []string) error {
	given := map[string]bool{}
	for _, option := range options {
		key, value, _ := strings.Cut(option, "=")
		switch {
		case given[key]:
			return fmt.Errorf("%s= is given twice", key)
		case key == "name" && validName.MatchString(value) && utf8.RuneCountInString(value) <= 64:
			g.name = value
		case key == "name":
			return errors.New("a name has up to 64 letters, digits and the marks _ . @ -")
		case key == "tables":
			for text := range strings.SplitSeq(value, ",") {
				if !validPattern.MatchString(text) {
					return errors.New("tables= takes names of tables with commas between, and no spaces or quotes; * stands for any characters")
				}
				g.tables = append(g.tables, pattern(text))
			}
		default:
			return errors.New("only name=NAME and tables=PATTERN,PATTERN may follow the token")
		}
		given[key] = true
	}
	return nil
}
