package main

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// isControl reports whether a terminal would act on a character, or reorder text for it, rather than show it.
func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// display returns stored bytes as they are if that is safe and clear, and otherwise quoted, with escapes.
func display(text string) string {
	if text != "" && text == strings.TrimSpace(text) && utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	return strconv.Quote(text)
}

// guardTerminal returns a writer through which no control sequence reaches a terminal, whatever the format. Files and
// pipes get every byte as it is.
func guardTerminal(file *os.File) io.Writer {
	if isTerminal(file) {
		return &controlEscaper{out: file}
	}
	return file
}

// controlEscaper writes control characters, other than line feeds and tabs, as the escapes that JSON has for them.
type controlEscaper struct {
	out     io.Writer
	partial []byte // the start of a character whose end is yet to come
}

func (e *controlEscaper) Write(p []byte) (int, error) {
	text := append(e.partial, p...)
	safe := make([]byte, 0, len(text))
	for utf8.FullRune(text) {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == utf8.RuneError && size == 1:
			safe = fmt.Appendf(safe, `\x%02x`, text[0])
		case isControl(r) && r != '\n' && r != '\t':
			safe = fmt.Appendf(safe, `\u%04x`, r)
		default:
			safe = append(safe, text[:size]...)
		}
		text = text[size:]
	}
	e.partial = text
	if _, err := e.out.Write(safe); err != nil {
		return 0, err
	}
	return len(p), nil
}
