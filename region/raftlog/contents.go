package raftlog

import (
	"fmt"
	"slices"
	"sync"
)

// contents is what the records so far add up to: every value, and the place of every entry. It also keeps each segment's
// count of live bytes.
type contents struct {
	mu     sync.Mutex
	values map[key]placedRecord
	logs   map[uint64]*entryList // by region
}

// entryList locates consecutive entries. During a replay some have no place, until the record that moved them is read.
type entryList struct {
	first   uint64
	entries []storedEntry
}

type storedEntry struct {
	at   place
	term uint64
}

// maxGap is far more entries than a log holds. It keeps a record that is absurd from taking all memory.
const maxGap = 1 << 24

func (p place) before(frame uint64) bool { return p.segment != nil && p.segment.first < frame }

func (p place) hold() { p.segment.live += int64(p.size) }

func (p place) release() {
	if p.segment != nil {
		p.segment.live -= int64(p.size)
	}
}

// apply carries out the records of a frame. It copies the data that it keeps.
func (c *contents) apply(records []placedRecord) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range records {
		switch r := &records[i]; r.kind {
		case kindEntry, kindMoved:
			if err := c.log(r.region).put(r); err != nil {
				return err
			}
		case kindCut:
			c.log(r.region).cutFrom(r.numbers[0])
		case kindDestroy:
			c.destroy(r.region)
		case kindFloor:
			c.log(r.region).dropThrough(r.numbers[0])
			c.set(*r)
		case kindHardState, kindCommit, kindManifest, kindTombstone, kindNode, kindOldest:
			c.set(*r)
		default:
			return fmt.Errorf("a record has the unknown kind %d", r.kind)
		}
	}
	return nil
}

func (c *contents) log(region uint64) *entryList {
	list := c.logs[region]
	if list == nil {
		list = &entryList{}
		c.logs[region] = list
	}
	return list
}

func (c *contents) set(r placedRecord) {
	c.values[r.key].at.release()
	r.at.hold()
	r.data = slices.Clone(r.data)
	c.values[r.key] = r
}

func (c *contents) destroy(region uint64) {
	c.log(region).cutFrom(0)
	delete(c.logs, region)
	for _, kind := range []kind{kindFloor, kindHardState, kindCommit, kindManifest} {
		k := key{kind: kind, region: region}
		c.values[k].at.release()
		delete(c.values, k)
	}
}

// value returns the zero record if there is none.
func (c *contents) value(k key) placedRecord {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.values[k]
}

// regions lists those that have a manifest, in order.
func (c *contents) regions() (regions []uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for k := range c.values {
		if k.kind == kindManifest {
			regions = append(regions, k.region)
		}
	}
	slices.Sort(regions)
	return regions
}

// entries returns a copy of a region's list.
func (c *contents) entries(region uint64) entryList {
	c.mu.Lock()
	defer c.mu.Unlock()
	list := c.log(region)
	return entryList{list.first, slices.Clone(list.entries)}
}

// address names a value or, with kindEntry and an index, an entry.
type address struct {
	key
	index uint64
}

func entryAddress(region, index uint64) address {
	return address{key{kind: kindEntry, region: region}, index}
}

// locate returns the zero place if nothing has the address.
func (c *contents) locate(a address) place {
	c.mu.Lock()
	defer c.mu.Unlock()
	if a.kind != kindEntry {
		return c.values[a.key].at
	}
	if list := c.logs[a.region]; list != nil && a.index-list.first < uint64(len(list.entries)) {
		return list.entries[a.index-list.first].at
	}
	return place{}
}

// before lists what is live in the segments that start before a frame.
func (c *contents) before(frame uint64) (found []address) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for k, value := range c.values {
		if value.at.before(frame) {
			found = append(found, address{key: k})
		}
	}
	for region, list := range c.logs {
		for i := range list.entries {
			if list.entries[i].at.before(frame) {
				found = append(found, entryAddress(region, list.first+uint64(i)))
			}
		}
	}
	return found
}

func (l *entryList) put(r *placedRecord) error {
	index := r.numbers[0]
	if r.kind == kindEntry {
		l.cutFrom(index)
	}
	if len(l.entries) == 0 {
		l.first = index
	}
	switch end := l.first + uint64(len(l.entries)); {
	case max(index, end)-min(index, l.first) > maxGap+uint64(len(l.entries)):
		return fmt.Errorf("entry %d of region %d is far from its others", index, r.region)
	case index < l.first:
		l.entries, l.first = append(make([]storedEntry, l.first-index), l.entries...), index
	case index >= end:
		l.entries = append(l.entries, make([]storedEntry, index-end+1)...)
	}
	entry := &l.entries[index-l.first]
	entry.at.release()
	r.at.hold()
	*entry = storedEntry{r.at, r.numbers[1]}
	return nil
}

func (l *entryList) countBefore(index uint64) int {
	return int(min(max(index, l.first)-l.first, uint64(len(l.entries))))
}

func (l *entryList) cutFrom(index uint64) {
	kept := l.countBefore(index)
	releaseAll(l.entries[kept:])
	l.entries = l.entries[:kept]
}

func (l *entryList) dropThrough(index uint64) {
	if dropped := l.countBefore(index + 1); dropped > 0 {
		releaseAll(l.entries[:dropped])
		l.entries, l.first = append([]storedEntry(nil), l.entries[dropped:]...), l.first+uint64(dropped)
	}
}

func releaseAll(entries []storedEntry) {
	for i := range entries {
		entries[i].at.release()
	}
}
