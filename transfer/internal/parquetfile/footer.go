package parquetfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tartandb/tartan/model"
)

// parquet-go allocates by the lengths in a file before it reads what they count, so one wrong byte could ask for more
// memory than there is. The checks here come first.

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

// footer is the metadata at the end of a file.
type footer struct {
	format.FileMetaData
	offset int64
}

func readFooter(file io.ReaderAt, size int64) (*footer, error) {
	var trailer [trailerBytes]byte
	if _, err := file.ReadAt(trailer[:], size-trailerBytes); err != nil || string(trailer[4:]) != Magic {
		return nil, errors.New("it does not end in " + Magic)
	}
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	if length > size-trailerBytes {
		return nil, errors.New("its footer is longer than it is")
	}
	f := &footer{offset: size - trailerBytes - length}
	if _, err := decodeBacked(io.NewSectionReader(file, f.offset, length), &f.FileMetaData); err != nil {
		return nil, err
	}
	for _, element := range f.Schema {
		if int(element.NumChildren.V) >= len(f.Schema) || element.TypeLength.V > maxFixedBytes {
			return nil, errors.New("its schema has a wrong length")
		}
	}
	return f, nil
}

// write ends a file with the footer.
func (f *footer) write(out io.Writer) error {
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &f.FileMetaData)
	if err != nil {
		return err
	}
	_, err = out.Write(append(binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded))), Magic...))
	return err
}

// chunks yields every column of every row group.
func (f *footer) chunks(yield func(*format.ColumnChunk) bool) {
	for _, group := range f.RowGroups {
		for i := range group.Columns {
			if !yield(&group.Columns[i]) {
				return
			}
		}
	}
}

// checkSupported refuses by name what is valid Parquet and cannot be read here.
func (f *footer) checkSupported() error {
	if f.EncryptionAlgorithm.Value != nil {
		return model.ErrInvalid.Errorf("the file is encrypted Parquet; write it again without encryption")
	}
	for chunk := range f.chunks {
		if chunk.FilePath != "" {
			return model.ErrInvalid.Errorf("the file is only a summary of other Parquet files; import their folder")
		} else if chunk.MetaData.Codec == format.LZO {
			return model.ErrInvalid.Errorf("the file is Parquet compressed with LZO, which is not supported; write it again with Snappy or zstd")
		}
	}
	return nil
}

// check holds each page's header against the footer, and reports whether parquet-go needs the file unpacked.
func (f *footer) check(file io.ReaderAt) (unpack bool, err error) {
	end := int64(0) // of the last page
	for chunk := range f.chunks {
		err := eachPage(file, &chunk.MetaData, func(header *format.PageHeader, body *io.SectionReader) error {
			_, offset, length := body.Outer()
			end, unpack = max(end, offset+length), unpack || needsUnpacking(chunk.MetaData.Codec, header)
			return nil
		})
		if err != nil {
			if f.joined(file, 0) {
				return false, errJoined
			}
			return false, damaged(err)
		}
	}
	if f.joined(file, end) {
		return false, errJoined
	}
	return unpack, nil
}

var errJoined = model.ErrInvalid.Errorf("this is several Parquet files joined end to end, which cannot be read as one; " +
	"name the files or their folder instead")

// joined reports whether one file ends and another begins between an offset and the footer. The last file's footer counts
// from the start of the whole, so it would be taken to describe the first file's pages, and the other rows would be lost.
func (f *footer) joined(file io.ReaderAt, from int64) bool {
	const seam, lengthBytes = Magic + Magic, 4
	buffer := make([]byte, min(max(0, f.offset-from), 1<<20))
	for ; from < f.offset; from += int64(len(buffer) - lengthBytes - len(seam)) {
		n, _ := file.ReadAt(buffer[:min(int64(len(buffer)), f.offset-from)], from) // a failure to read comes again with the pages
		for at := lengthBytes; at < n; at++ {
			next := bytes.Index(buffer[at:n], []byte(seam))
			if next < 0 {
				break
			}
			// The same letters in a value do not follow the length of a footer.
			at += next
			if length := int64(binary.LittleEndian.Uint32(buffer[at-lengthBytes:])); length > 0 && length < from+int64(at) {
				return true
			}
		}
		if from+int64(len(buffer)) >= f.offset {
			break
		}
	}
	return false
}

// eachPage yields the pages of a column chunk, once their lengths are known to fit it.
func eachPage(file io.ReaderAt, chunk *format.ColumnMetaData, yield func(*format.PageHeader, *io.SectionReader) error) error {
	offset, left := chunk.DataPageOffset, chunk.TotalCompressedSize
	if chunk.DictionaryPageOffset != 0 {
		offset = chunk.DictionaryPageOffset
	}
	for left > 0 {
		var header format.PageHeader
		headerLength, err := decodeBacked(io.NewSectionReader(file, offset, left), &header)
		if err != nil {
			return err
		}
		length := headerLength + int64(header.CompressedPageSize)
		values := max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues)
		if header.CompressedPageSize < 0 || length > left || int64(header.UncompressedPageSize) > chunk.TotalUncompressedSize ||
			int64(values) > chunk.NumValues || int64(header.DictionaryPageHeader.V.NumValues) > 8*int64(header.UncompressedPageSize) {
			return errors.New("a page is larger than its column")
		}
		if err := yield(&header, io.NewSectionReader(file, offset+headerLength, length-headerLength)); err != nil {
			return err
		}
		offset, left = offset+length, left-length
	}
	return nil
}
