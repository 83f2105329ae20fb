package parquetfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// parquet-go allocates by the lengths in a file before it reads what they count, so one wrong byte could ask for more
// memory than there is. These checks come first.

const (
	trailerBytes  = 8 // the footer's length, and Magic
	maxFixedBytes = 1 << 20
)

// decodeBacked decodes the Thrift struct at the start of a section, and returns its length. It first skips over it,
// which allocates nothing and proves that every length in it is backed by bytes.
func decodeBacked[T any](section *io.SectionReader, into *T) (int64, error) {
	const bufferBytes = 256
	protocol := new(thrift.CompactProtocol)
	if err := thrift.NewDecoder(protocol.NewReader(bufio.NewReaderSize(section, bufferBytes))).Decode(&struct{}{}); err != nil {
		return 0, err
	}
	again := io.NewSectionReader(section, 0, section.Size())
	buffered := bufio.NewReaderSize(again, bufferBytes)
	err := thrift.NewDecoder(protocol.NewReader(buffered)).Decode(into)
	read, _ := again.Seek(0, io.SeekCurrent) // it cannot fail
	return read - int64(buffered.Buffered()), err
}

// checkLengths holds the footer against the file's size, and each page's header against the footer.
func checkLengths(file io.ReaderAt, size int64) error {
	var trailer [trailerBytes]byte
	if _, err := file.ReadAt(trailer[:], size-trailerBytes); err != nil || string(trailer[4:]) != Magic {
		return errors.New("it does not end in " + Magic)
	}
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	if length > size-trailerBytes {
		return errors.New("its footer is longer than it is")
	}
	var footer format.FileMetaData
	if _, err := decodeBacked(io.NewSectionReader(file, size-trailerBytes-length, length), &footer); err != nil {
		return err
	}
	for _, element := range footer.Schema {
		if int(element.NumChildren.V) >= len(footer.Schema) || element.TypeLength.V > maxFixedBytes {
			return errors.New("its schema has a wrong length")
		}
	}
	for _, group := range footer.RowGroups {
		for i := range group.Columns {
			if err := checkPages(file, &group.Columns[i].MetaData); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkPages(file io.ReaderAt, chunk *format.ColumnMetaData) error {
	offset, left := chunk.DataPageOffset, chunk.TotalCompressedSize
	if chunk.DictionaryPageOffset != 0 {
		offset = chunk.DictionaryPageOffset
	}
	for left > 0 {
		var header format.PageHeader
		length, err := decodeBacked(io.NewSectionReader(file, offset, left), &header)
		if err != nil {
			return err
		}
		length += int64(header.CompressedPageSize)
		values := max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues)
		if header.CompressedPageSize < 0 || length > left || int64(header.UncompressedPageSize) > chunk.TotalUncompressedSize ||
			int64(values) > chunk.NumValues || int64(header.DictionaryPageHeader.V.NumValues) > 8*int64(header.UncompressedPageSize) {
			return errors.New("a page is larger than its column")
		}
		offset, left = offset+length, left-length
	}
	return nil
}
