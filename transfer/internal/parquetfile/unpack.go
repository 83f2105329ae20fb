package parquetfile

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// parquet-go cannot decompress some valid pages, and takes no codec from its caller. A file that has one is copied with
// all its pages decompressed, and the copy is read instead. Those pages are:
//
//   - LZ4, in Hadoop's frames or without them. LZ4_RAW too, since on a damaged page parquet-go doubles its buffer for ever.
//   - A version 2 page of nothing but nulls, for whose values some writers store no bytes, not even a codec's header.

func needsUnpacking(codec format.CompressionCodec, header *format.PageHeader) bool {
	return codec == format.Lz4 || codec == format.Lz4Raw ||
		(codec != format.Uncompressed && header.DataPageHeaderV2.Valid && levelBytes(header) == int(header.CompressedPageSize))
}

// levelBytes is the length of the start of a page that is never compressed.
func levelBytes(header *format.PageHeader) int {
	return int(header.DataPageHeaderV2.V.RepetitionLevelsByteLength + header.DataPageHeaderV2.V.DefinitionLevelsByteLength)
}

// unpack writes a copy of the file in which nothing is compressed, and changes the footer into the copy's.
func (f *footer) unpack(file io.ReaderAt, out io.Writer) error {
	if _, err := io.WriteString(out, Magic); err != nil {
		return err
	}
	offset := int64(len(Magic))
	for chunk := range f.chunks {
		start, meta := offset, &chunk.MetaData
		err := eachPage(file, meta, func(header *format.PageHeader, body *io.SectionReader) error {
			page, err := unpackPage(meta.Codec, header, body)
			if err != nil {
				return err
			}
			offset += int64(len(page))
			_, err = out.Write(page)
			return err
		})
		if err != nil {
			return err
		}
		meta.Codec, meta.DataPageOffset, meta.DictionaryPageOffset = format.Uncompressed, start, 0
		meta.TotalCompressedSize, meta.TotalUncompressedSize = offset-start, offset-start
	}
	return f.write(out)
}

// unpackPage returns a page with its header.
func unpackPage(codec format.CompressionCodec, header *format.PageHeader, body *io.SectionReader) ([]byte, error) {
	stored := make([]byte, body.Size())
	if _, err := io.ReadFull(body, stored); err != nil {
		return nil, damaged(err)
	}
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(stored) {
		return nil, damaged("a page fails its checksum")
	}
	levels, values := stored[:levelBytes(header)], stored[levelBytes(header):]
	if compressed := header.DataPageHeaderV2.V.IsCompressed; len(values) > 0 && (compressed.V || !compressed.Valid) {
		var err error
		if values, err = decompress(codec, values, int(header.UncompressedPageSize)-len(levels)); err != nil {
			return nil, damaged(err)
		}
	}
	size := int32(len(levels) + len(values))
	header.CRC, header.CompressedPageSize, header.UncompressedPageSize = 0, size, size
	page, err := thrift.Marshal(new(thrift.CompactProtocol), header)
	return append(append(page, levels...), values...), err
}

func decompress(codec format.CompressionCodec, packed []byte, size int) ([]byte, error) {
	plain := make([]byte, size)
	switch {
	case codec == format.Lz4 && unpackHadoopLZ4(plain, packed):
		return plain, nil
	case codec == format.Lz4 || codec == format.Lz4Raw:
		if n, err := lz4.UncompressBlock(packed, plain); err != nil || n != size {
			return nil, errors.New("a page is not valid LZ4")
		}
		return plain, nil
	}
	return parquet.LookupCompressionCodec(codec).Decode(plain, packed)
}

// unpackHadoopLZ4 reports whether packed is Hadoop's frames, and fills plain from them. A frame is the big-endian length of
// its contents, then blocks that add up to that, each after its own compressed length.
func unpackHadoopLZ4(plain, packed []byte) bool {
	const lengthBytes = 4
	for left := 0; len(packed) >= lengthBytes; {
		length := int(binary.BigEndian.Uint32(packed))
		if packed = packed[lengthBytes:]; left == 0 {
			left = length
			continue
		}
		if length > len(packed) || left > len(plain) {
			return false
		}
		n, err := lz4.UncompressBlock(packed[:length], plain[:left])
		if err != nil {
			return false
		}
		plain, packed, left = plain[n:], packed[length:], left-n
	}
	return len(plain) == 0 && len(packed) == 0
}
