package transfer

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/transfer/internal/avrofile"
	"github.com/tartandb/tartan/transfer/internal/delimited"
	"github.com/tartandb/tartan/transfer/internal/ordered"
	"github.com/tartandb/tartan/transfer/internal/parquetfile"
	"github.com/tartandb/tartan/transfer/internal/scalar"
	"github.com/tartandb/tartan/transfer/internal/spool"
)

const (
	sheetBlockBytes = 1 << 20
	// sheetBlockRows bounds the text of a block whose rows have few of many columns.
	sheetBlockRows = 8192
	rowGroupBlocks = 16
)

// sheet holds rows in a temporary file until they have all been seen, since a flat file starts with its columns, and
// Parquet and Avro with their types too.
type sheet struct {
	file    *spool.File
	blocks  []spool.Extent
	block   []byte // for each value its kind, column number and text; KindNull alone ends a row
	rows    int64
	pending int // rows in block

	names     []string        // in the order of the output
	positions []int           // in names, by column number
	types     []datatype.Type // in SQL, in the order of names; nil if they are not known
}

func newSheet() (*sheet, error) {
	file, err := spool.NewFile()
	return &sheet{file: file}, err
}

func (s *sheet) add(column int, value model.Value) {
	if value.Kind != model.KindNull {
		s.block = codec.AppendText(binary.AppendUvarint(append(s.block, byte(value.Kind)), uint64(column)), value.Text)
	}
}

func (s *sheet) endRow() error {
	s.block = append(s.block, byte(model.KindNull))
	s.rows++
	if s.pending++; len(s.block) < sheetBlockBytes && s.pending < sheetBlockRows {
		return nil
	}
	return s.endBlock()
}

func (s *sheet) endBlock() error {
	extent, err := s.file.Append(s.block)
	s.blocks, s.block, s.pending = append(s.blocks, extent), s.block[:0], 0
	return err
}

// eachRow yields the rows of some blocks, with a value for every column.
func (s *sheet) eachRow(blocks []spool.Extent, yield func([]model.Value) error) (rows int64, err error) {
	row := make([]model.Value, len(s.names))
	for _, extent := range blocks {
		block, err := s.file.Read(extent)
		if err != nil {
			return rows, err
		}
		for r := codec.NewReader(block); r.Len() > 0; {
			if kind := model.ValueKind(r.Byte()); kind != model.KindNull {
				position := s.positions[r.Uvarint()]
				row[position] = model.Value{Kind: kind, Text: r.Text()}
				continue
			}
			if err := yield(row); err != nil {
				return rows, err
			}
			clear(row)
			rows++
		}
	}
	return rows, nil
}

// piece is the outcome of some of a sheet's blocks.
type piece[T any] struct {
	value T
	rows  int64
}

// mapBlocks runs work on each run of so many blocks, on all cores, and gives the outcomes to consume in order.
func mapBlocks[T any](ctx context.Context, s *sheet, count int, progress Progress,
	work func([]spool.Extent) (T, int64, error), consume func(T) error) error {
	var done int64
	return ordered.Run(ctx, func(submit func(ordered.Job[piece[T]]) error) error {
		for start := 0; start < len(s.blocks); start += count {
			err := submit(func() (p piece[T], err error) {
				p.value, p.rows, err = work(s.blocks[start:min(start+count, len(s.blocks))])
				return p, err
			})
			if err != nil {
				return err
			}
		}
		return nil
	}, func(p piece[T]) error {
		done += p.rows
		progress.report(Writing, done, s.rows)
		return consume(p.value)
	})
}

func (s *sheet) writeTo(ctx context.Context, out io.Writer, options ExportOptions) error {
	if s.pending > 0 {
		if err := s.endBlock(); err != nil {
			return err
		}
	}
	if !options.Format.Binary() {
		return s.writeDelimited(ctx, out, options.delimited(), options.Progress)
	}
	profiles, err := s.profile(ctx)
	if err != nil {
		return err
	}
	if options.Format == Avro {
		return s.writeAvro(ctx, out, profiles, options.Progress)
	}
	return s.writeParquet(ctx, out, profiles, options.Progress)
}

func (s *sheet) writeDelimited(ctx context.Context, out io.Writer, writer delimited.Writer, progress Progress) error {
	header, err := writer.AppendHeader(nil, s.names)
	if err != nil {
		return err
	}
	if _, err := out.Write(header); err != nil {
		return err
	}
	return mapBlocks(ctx, s, 1, progress, func(blocks []spool.Extent) ([]byte, int64, error) {
		text := make([]byte, 0, sheetBlockBytes)
		rows, err := s.eachRow(blocks, func(row []model.Value) (err error) {
			if text, err = writer.Append(text, row); err != nil {
				return model.ErrInvalid.Errorf("row %s: %w", model.Quote(row[0].Text), err)
			}
			return nil
		})
		return text, rows, err
	}, writeBytes(out))
}

func writeBytes(out io.Writer) func([]byte) error {
	return func(text []byte) error {
		_, err := out.Write(text)
		return err
	}
}

func (s *sheet) newProfiles() []scalar.Profile {
	profiles := make([]scalar.Profile, len(s.names))
	for i := range profiles {
		if profiles[i] = scalar.NewProfile(""); i < len(s.types) {
			profiles[i] = scalar.NewProfile(s.types[i])
		}
	}
	return profiles
}

func (s *sheet) profile(ctx context.Context) ([]scalar.Profile, error) {
	all := s.newProfiles()
	return all, mapBlocks(ctx, s, 1, nil, func(blocks []spool.Extent) ([]scalar.Profile, int64, error) {
		profiles := s.newProfiles()
		rows, err := s.eachRow(blocks, func(row []model.Value) error {
			for i, value := range row {
				profiles[i].Add(value)
			}
			return nil
		})
		return profiles, rows, err
	}, func(profiles []scalar.Profile) error {
		for i := range all {
			all[i].Merge(&profiles[i])
		}
		return nil
	})
}

func (s *sheet) writeAvro(ctx context.Context, out io.Writer, profiles []scalar.Profile, progress Progress) error {
	writer, err := avrofile.NewWriter(out, s.names, profiles)
	if err != nil {
		return err
	}
	err = mapBlocks(ctx, s, 1, progress, func(blocks []spool.Extent) (*avrofile.Group, int64, error) {
		group := writer.NewGroup()
		rows, err := s.eachRow(blocks, group.Add)
		return group, rows, err
	}, (*avrofile.Group).Commit)
	if err != nil {
		return err
	}
	return writer.Close()
}

func (s *sheet) writeParquet(ctx context.Context, out io.Writer, profiles []scalar.Profile, progress Progress) error {
	writer, err := parquetfile.NewWriter(out, s.names, profiles)
	if err != nil {
		return err
	}
	err = mapBlocks(ctx, s, rowGroupBlocks, progress, func(blocks []spool.Extent) (*parquetfile.Group, int64, error) {
		group := writer.NewGroup()
		rows, err := s.eachRow(blocks, group.Add)
		if err != nil {
			return nil, 0, err
		}
		return group, rows, group.Finish()
	}, (*parquetfile.Group).Commit)
	if err != nil {
		return err
	}
	return writer.Close()
}
