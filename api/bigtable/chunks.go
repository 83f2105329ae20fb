package bigtable

import (
	"slices"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tartandb/tartan/model"
)

// Tags of ReadRowsResponse, its CellChunk, and the wrapper around a family or qualifier. Each takes one byte.
const (
	tagChunk     = 1<<3 | byte(protowire.BytesType)
	tagLastKey   = 2<<3 | byte(protowire.BytesType)
	tagRowKey    = 1<<3 | byte(protowire.BytesType)
	tagFamily    = 2<<3 | byte(protowire.BytesType)
	tagQualifier = 3<<3 | byte(protowire.BytesType)
	tagTimestamp = 4<<3 | byte(protowire.VarintType)
	tagLabel     = 5<<3 | byte(protowire.BytesType)
	tagValue     = 6<<3 | byte(protowire.BytesType)
	tagValueSize = 7<<3 | byte(protowire.VarintType)
	tagCommitRow = 9<<3 | byte(protowire.VarintType)
	tagWrapped   = 1<<3 | byte(protowire.BytesType)
)

// chunkValueBytes is the most of a value in one chunk, for a client that takes a row in several messages.
const chunkValueBytes = 1 << 20

// chunkEncoder writes cells as the chunks of a ReadRowsResponse. The generated types would cost several allocations
// for each cell, which is most of the time that a scan takes.
type chunkEncoder struct {
	encoded           []byte
	inRow             bool
	family, qualifier string // of the row's last chunk
}

// add appends a cell as one chunk.
func (e *chunkEncoder) add(key string, cell *model.Cell, commit bool) {
	e.addChunk(key, cell, 0, commit)
}

// addInPieces appends a cell as chunks of at most chunkValueBytes. Each but the last gives the size of the whole value, which
// tells the client that more follows.
func (e *chunkEncoder) addInPieces(key string, cell *model.Cell, commit bool) {
	e.encoded = slices.Grow(e.encoded, len(cell.Value)+len(cell.Value)/1024+batchBytes) // with ample room for names and tags
	piece, rest := *cell, cell.Value
	for len(rest) > chunkValueBytes {
		piece.Value, rest = rest[:chunkValueBytes], rest[chunkValueBytes:]
		e.addChunk(key, &piece, len(cell.Value), false)
		piece.Timestamp, piece.Label = 0, ""
	}
	piece.Value = rest
	e.addChunk(key, &piece, 0, commit)
}

// addChunk leaves out the names that the cell shares with the one before.
func (e *chunkEncoder) addChunk(key string, cell *model.Cell, valueSize int, commit bool) {
	newFamily := !e.inRow || cell.Family != e.family
	newColumn := newFamily || cell.Qualifier != e.qualifier
	if e.inRow {
		key = ""
	}
	size := textSize(key) + 1 + protowire.SizeVarint(uint64(cell.Timestamp)) + textSize(cell.Label) + textSize(cell.Value)
	if newFamily {
		size += wrappedSize(cell.Family)
	}
	if newColumn {
		size += wrappedSize(cell.Qualifier)
	}
	if valueSize > 0 {
		size += 1 + protowire.SizeVarint(uint64(valueSize))
	}
	if commit {
		size += 2
	}

	b := e.encoded
	if needed := 1 + protowire.SizeBytes(size); needed > cap(b)-len(b) {
		b = slices.Grow(b, max(needed, len(b))) // doubling copies a wide row less than append's growth would
	}
	b = protowire.AppendVarint(append(b, tagChunk), uint64(size))
	b = appendText(b, tagRowKey, key)
	if newFamily {
		b = appendWrapped(b, tagFamily, cell.Family)
	}
	if newColumn {
		b = appendWrapped(b, tagQualifier, cell.Qualifier)
	}
	b = protowire.AppendVarint(append(b, tagTimestamp), uint64(cell.Timestamp))
	b = appendText(b, tagLabel, cell.Label)
	b = appendText(b, tagValue, cell.Value)
	if valueSize > 0 {
		b = protowire.AppendVarint(append(b, tagValueSize), uint64(valueSize))
	}
	if commit {
		b = append(b, tagCommitRow, 1)
	}
	e.encoded, e.inRow, e.family, e.qualifier = b, !commit, cell.Family, cell.Qualifier
}

// cutIntoMessages regroups encoded chunks, without copying them. It ends a message after the chunk that takes it to
// chunkValueBytes, so none is much over twice that.
func cutIntoMessages(parts mem.BufferSlice) (messages []mem.BufferSlice) {
	var message mem.BufferSlice
	size := 0
	for _, part := range parts {
		data := part.ReadOnlyData()
		for start, end := 0, 0; end < len(data); {
			_, _, length := protowire.ConsumeField(data[end:])
			end, size = end+length, size+length
			if size >= chunkValueBytes || end == len(data) {
				message, start = append(message, mem.SliceBuffer(data[start:end])), end
			}
			if size >= chunkValueBytes {
				messages, message, size = append(messages, message), nil, 0
			}
		}
	}
	if size > 0 {
		messages = append(messages, message)
	}
	return messages
}

func textSize(text string) int {
	if text == "" {
		return 0
	}
	return 1 + protowire.SizeBytes(len(text))
}

func appendText(b []byte, tag byte, text string) []byte {
	if text == "" {
		return b
	}
	return protowire.AppendString(append(b, tag), text)
}

func wrappedSize(text string) int { return 1 + protowire.SizeBytes(textSize(text)) }

func appendWrapped(b []byte, tag byte, text string) []byte {
	return appendText(protowire.AppendVarint(append(b, tag), uint64(textSize(text))), tagWrapped, text)
}
