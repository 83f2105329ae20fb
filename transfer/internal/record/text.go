package record

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

const (
	// The first chunk has headBytes. Later ones have about BlockRows lines, within these bounds.
	headBytes, minChunkBytes, maxChunkBytes = 1 << 20, 64 << 10, 6 << 20
	// MaxBytes is the longest record in a text file. It has room for the largest value in base64.
	MaxBytes = model.MaxRequestBytes
)

// decoderFor returns the decoder of a named encoding, or nil for UTF-8, whose decoder would replace the bad bytes that
// check must see.
func decoderFor(encoding string) (transform.Transformer, error) {
	named, err := htmlindex.Get(cmp.Or(encoding, "utf-8"))
	if err != nil {
		return nil, model.ErrInvalid.Errorf("--encoding %s is not known; try windows-1252, utf-16le or shift_jis", model.Quote(encoding))
	}
	if named == unicode.UTF8 {
		return nil, nil
	}
	return named.NewDecoder(), nil
}

// Chunk is a run of whole records.
type Chunk struct {
	Text string
	Line int64 // of its first byte
	Last bool

	decoded bool // from an encoding that the user named
}

// Check refuses text that is not in the file's encoding.
func (c Chunk) Check() error {
	if !c.decoded && utf8.ValidString(c.Text) {
		return nil
	}
	at := strings.IndexRune(c.Text, utf8.RuneError) // a decoder puts one in place of each bad byte
	if c.decoded && at < 0 {
		return nil
	} else if c.decoded {
		return Invalid(c.Line+CountLines(c.Text[:at]), "the text is not in the encoding that --encoding names")
	}
	for strings.HasPrefix(c.Text[at:], "\ufffd") {
		at += 3 + strings.IndexRune(c.Text[at+3:], utf8.RuneError)
	}
	remedy := "name the file's encoding with --encoding, such as --encoding windows-1252"
	if above := c.Text[:AfterLastLine(c.Text[:at])]; utf8.RuneCountInString(above) < len(above) {
		remedy = "the lines above it are, so the file mixes encodings; convert the lines that differ, for example with iconv"
	}
	return Invalid(c.Line+CountLines(c.Text[:at]), "byte 0x%02X is not UTF-8; %s", c.Text[at], remedy)
}

// CountLines counts the line ends in text: LF, CRLF, or CR alone.
func CountLines(text string) int64 {
	lines := strings.Count(text, "\n")
	if returns := strings.Count(text, "\r"); returns > 0 {
		lines += returns - strings.Count(text, "\r\n")
	}
	return int64(lines)
}

// AfterLastLine returns the offset just past the last line end in text, or 0. It ignores a final CR, which may be half
// of a CRLF.
func AfterLastLine(text string) int {
	return strings.LastIndexAny(strings.TrimSuffix(text, "\r"), "\r\n") + 1
}

// Chunker cuts a text file into chunks.
type Chunker struct {
	file io.Reader
	rest Chunk // read and not yet handed out
	size int   // of the next chunk
}

// NewChunker reads the start of a file. A byte-order mark decides its encoding; without one it is the named one, and without
// a name, UTF-8.
func NewChunker(file io.Reader, encoding string) (*Chunker, error) {
	decoder, err := decoderFor(encoding)
	if err != nil {
		return nil, err
	}
	c := &Chunker{rest: Chunk{Line: 1, decoded: decoder != nil}, size: headBytes}
	buffered := bufio.NewReader(file)
	// Decoding copies the text, so it is left out unless the first byte could start a byte-order mark.
	if first, err := buffered.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("cannot read past line 1: %w", err)
	} else if decoder == nil && string(first) < "\xef" {
		c.file = buffered
	} else {
		c.file = transform.NewReader(buffered, unicode.BOMOverride(cmp.Or[transform.Transformer](decoder, transform.Nop)))
	}
	if err := c.fill(); err != nil {
		return nil, err
	}
	if opening := c.rest.Text[:min(len(c.rest.Text), 4)]; strings.Contains(opening, "\x00") {
		order := "le"
		if opening[0] == 0 {
			order = "be"
		}
		return nil, Invalid(1, "the file has NUL bytes, so it is not UTF-8 text; if it is UTF-16, pass --encoding utf-16%s", order)
	}
	return c, nil
}

// Head returns the start of the file. Unless it is Last, it may end within a record.
func (c *Chunker) Head() Chunk { return c.rest }

// Skip drops the first bytes of the Head.
func (c *Chunker) Skip(bytes int) {
	c.rest.Line += CountLines(c.rest.Text[:bytes])
	c.rest.Text = c.rest.Text[bytes:]
}

// Source returns the rest of the file. The function cut gives the length of the whole records that a text starts with.
func (c *Chunker) Source(cut func(text string) int, parse func(Chunk, func(*Record) error) error) Source {
	return func(submit func(Batch) error) error {
		for {
			chunk, err := c.Peek(cut)
			if err != nil {
				return err
			}
			c.Skip(len(chunk.Text))
			c.size = min(max(len(chunk.Text)/int(max(c.rest.Line-chunk.Line, 1))*BlockRows, minChunkBytes), maxChunkBytes)
			err = submit(func(yield func(*Record) error) error {
				if err := chunk.Check(); err != nil {
					return err
				}
				return parse(chunk, yield)
			})
			if err != nil || chunk.Last {
				return err
			}
		}
	}
}

// Peek returns the next chunk and leaves it in the Head.
func (c *Chunker) Peek(cut func(text string) int) (Chunk, error) {
	for !c.rest.Last {
		if length := cut(c.rest.Text); length > 0 {
			return Chunk{Text: c.rest.Text[:length], Line: c.rest.Line, decoded: c.rest.decoded}, nil
		}
		if len(c.rest.Text) >= MaxBytes {
			return Chunk{}, model.ErrTooLarge.Errorf(
				"line %d: the record is over the limit of %d bytes; is a closing quote or brace missing?", c.rest.Line, MaxBytes)
		}
		if err := c.fill(); err != nil {
			return Chunk{}, err
		}
	}
	return c.rest, nil
}

// fill reads more of the file. The buffer doubles for a long record, which keeps the time linear.
func (c *Chunker) fill() error {
	buffer := codec.Allocate(min(max(c.size, 2*len(c.rest.Text)), MaxBytes))
	filled := copy(buffer, c.rest.Text)
	// Not io.ReadFull, which would report the end of the file as gzip reports a truncated one.
	var err error
	for n := 0; filled < len(buffer) && err == nil; filled += n {
		n, err = c.file.Read(buffer[filled:])
	}
	c.rest.Text, c.rest.Last = codec.String(buffer[:filled]), errors.Is(err, io.EOF)
	if err != nil && !c.rest.Last {
		return fmt.Errorf("cannot read past line %d: %w", cmp.Or(c.rest.Line+CountLines(c.rest.Text)-1, 1), err)
	}
	return nil
}
