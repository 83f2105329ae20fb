package value

import (
	"encoding/binary"

	"github.com/tartandb/tartan/model/codec"
)

// A list is text that holds items end to end. A small number is a byte with its scale and then its coefficient, so a list of
// those is read with no parsing. Any other item is as Append writes it.
const (
	numberItem = 0x80
	// NumberItemBytes is the length of a small number in a list.
	NumberItemBytes = 9
)

// AppendNumberItem adds a number to a list. Its scale is at most SmallDigits.
func AppendNumberItem(list []byte, coefficient int64, scale int) []byte {
	return binary.LittleEndian.AppendUint64(append(list, numberItem|byte(scale)), uint64(coefficient))
}

// AppendItem adds a value to a list.
func (v Value) AppendItem(list []byte) []byte {
	if coefficient, scale, ok := v.Small(); ok && scale <= SmallDigits {
		return AppendNumberItem(list, coefficient, scale)
	}
	return v.Append(list)
}

func itemCoefficient(item string) int64 {
	return int64(binary.LittleEndian.Uint64([]byte(item[1:NumberItemBytes])))
}

// Items decodes a list of values of the type.
func (t Type) Items(list string) (values []Value) {
	for list != "" {
		if len(list) >= NumberItemBytes && list[0] >= numberItem && t.Kind() == KindNumber {
			values, list = append(values, Number(itemCoefficient(list), int(list[0]-numberItem))), list[NumberItemBytes:]
			continue
		}
		r := codec.NewReader(list)
		values = append(values, t.Read(r))
		if list = list[len(list)-r.Len():]; r.Err() != nil {
			break
		}
	}
	return values
}

// Coefficients decodes a list of small numbers that have one scale. It returns nil for any other.
func Coefficients(list string) (coefficients []int64, scale int) {
	if list == "" || list[0] < numberItem || len(list)%NumberItemBytes != 0 {
		return nil, 0
	}
	coefficients = make([]int64, len(list)/NumberItemBytes)
	for i := range coefficients {
		item := list[i*NumberItemBytes:]
		if item[0] != list[0] {
			return nil, 0
		}
		coefficients[i] = itemCoefficient(item)
	}
	return coefficients, int(list[0] - numberItem)
}
