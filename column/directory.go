package column

import "math/bits"

// Directory finds the position of a string among distinct ones by its hash. That touches memory in three places, where a binary
// search of a long list touches it in about twenty, one after the other.
type Directory struct {
	// A slot is zero, or a position under the top bits of its string's hash, of which the highest is always set.
	slots []uint32
}

const positionMask = MaxRows - 1

func tagOf(hash uint32) uint32 { return hash&^positionMask | 1<<31 }

// NewDirectory lists some distinct strings.
func NewDirectory(s *Strings) *Directory {
	slots := make([]uint32, 1<<bits.Len(uint(s.Len()*3/2)))
	for i := range s.Len() {
		hash := HashText(s.At(i))
		at := int(hash)
		for slots[at&(len(slots)-1)] != 0 {
			at++
		}
		slots[at&(len(slots)-1)] = tagOf(hash) | uint32(i)
	}
	return &Directory{slots}
}

// Find returns the position of text among the strings that were listed.
func (d *Directory) Find(listed *Strings, text string) (position int, found bool) {
	hash := HashText(text)
	for at := int(hash); ; at++ {
		slot := d.slots[at&(len(d.slots)-1)]
		if position = int(slot & positionMask); slot == 0 || (slot&^positionMask == tagOf(hash) && listed.At(position) == text) {
			return position, slot != 0
		}
	}
}

// Size is the number of bytes of memory that the directory holds.
func (d *Directory) Size() int { return 4 * len(d.slots) }
