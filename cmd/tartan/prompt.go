package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/tartandb/tartan/model"
)

// statements gathers lines into SQL statements. A semicolon ends one, unless it is in quotes or a comment.
type statements struct {
	pending strings.Builder
	hasSQL  bool   // pending is more than spaces and comments
	closer  string // what ends the quote or comment that pending stops in
}

var openers = regexp.MustCompile("['\"`;]|--|/\\*")

// add takes a line and returns the statements that it completes.
func (s *statements) add(line string) (complete []string) {
	for rest := line + "\n"; rest != ""; {
		if s.closer != "" {
			inside, after, closed := strings.Cut(rest, s.closer)
			if s.pending.WriteString(inside); closed {
				s.pending.WriteString(s.closer)
				s.closer = ""
			}
			rest = after
			continue
		}
		at := openers.FindStringIndex(rest)
		if at == nil {
			at = []int{len(rest), len(rest)}
		}
		before, opener := rest[:at[0]], rest[at[0]:at[1]]
		s.pending.WriteString(before)
		s.hasSQL, rest = s.hasSQL || strings.TrimSpace(before) != "", rest[at[1]:]
		switch opener {
		case ";":
			complete = append(complete, s.finish()...)
			continue
		case "--":
			s.closer = "\n"
		case "/*":
			s.closer = "*/"
		default:
			s.closer, s.hasSQL = opener, s.hasSQL || opener != ""
		}
		s.pending.WriteString(opener)
	}
	return complete
}

// finish returns the statement that is under way, if there is one.
func (s *statements) finish() (last []string) {
	if s.hasSQL {
		last = []string{strings.TrimSpace(s.pending.String())}
	}
	*s = statements{}
	return last
}

// converse runs the statements on stdin. A script stops at its first error, and a person is told and carries on.
func (q *querier) converse(ctx context.Context, store model.Data) error {
	interactive := isTerminal(os.Stdin) && isTerminal(os.Stderr)
	readLine := scriptLines()
	if interactive {
		readLine, q.stats = typedLines(), true
		q.console.say(`End a statement with ";". Ctrl-C stops a query, and Ctrl-D leaves.`)
	}
	var input statements
	for more := true; more; {
		line, err := readLine(input.hasSQL)
		if more = !errors.Is(err, io.EOF); more && err != nil {
			return err
		}
		if interactive && !input.hasSQL && slices.Contains([]string{"exit", "quit", `\q`}, strings.Trim(line, " ;")) {
			return nil
		}
		complete := input.add(line)
		if input.pending.Len() > model.MaxSQLBytes {
			return fmt.Errorf("a statement is over the limit of %d bytes", model.MaxSQLBytes)
		}
		if !more && !interactive {
			complete = append(complete, input.finish()...)
		}
		for _, sql := range complete {
			running, stop := interruptible(ctx)
			err := explainInterrupt(running, q.run(running, store, sql))
			if stop(); err != nil && !interactive {
				return err
			} else if err != nil {
				q.console.complain(err)
			}
		}
	}
	return nil
}

// lineReader returns the next line of input, or io.EOF.
type lineReader func(midStatement bool) (string, error)

func scriptLines() lineReader {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, model.MaxSQLBytes)
	return func(bool) (string, error) {
		switch {
		case lines.Scan():
			return strings.TrimPrefix(lines.Text(), "\ufeff"), nil
		case lines.Err() != nil:
			return "", fmt.Errorf("reading a statement of at most %d bytes: %w", model.MaxSQLBytes, lines.Err())
		}
		return "", io.EOF
	}
}

// typedLines reads with editing and history. The terminal is raw only meanwhile, so that Ctrl-C reaches a query.
func typedLines() lineReader {
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")
	return func(midStatement bool) (string, error) {
		if editor.SetPrompt("tartan> "); midStatement {
			editor.SetPrompt("   ...> ")
		}
		if width, height, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
			_ = editor.SetSize(width, height) // it only redraws
		}
		cooked, err := term.MakeRaw(int(os.Stdin.Fd()))
		if err != nil {
			return "", err
		}
		line, err := editor.ReadLine()
		return line, errors.Join(err, term.Restore(int(os.Stdin.Fd()), cooked))
	}
}
