package region

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/model"
)

const (
	loadWindowTimeouts = 5   // the length of a window, in election timeouts
	maxLoadSamples     = 256 // in a window
	maxHotKeys         = 5
)

// Load is what a region's leader measured of its requests.
type Load struct {
	model.Load
	At int64 // when, in microseconds; 0 if nothing is known
}

// loadMeter measures a leader's requests by a sample of their keys.
//
// Each request is sampled with a chance of one in a power of two, and then counts as that many. The chance halves whenever the
// window has maxLoadSamples. So 100 requests in a window are all counted, and of a million, one in 4,096 takes the lock while
// the others only draw a random number.
type loadMeter struct {
	now    func() time.Time
	window time.Duration

	skip atomic.Uint32 // the weight of a sample, less one

	mu                sync.Mutex
	current, previous loadWindow
}

type loadWindow struct {
	start         time.Time
	reads, writes float64
	keys          []string
	weight        float64 // of each key
}

// record notes a request for a row.
func (m *loadMeter) record(key string, write bool) {
	if skip := m.skip.Load(); skip == 0 || rand.Uint32()&skip == 0 {
		m.sample(key, write, skip+1)
	}
}

func (m *loadMeter) sample(key string, write bool, weight uint32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.advance()
	w := &m.current
	if write {
		w.writes += float64(weight)
	} else {
		w.reads += float64(weight)
	}
	if w.keys = append(w.keys, strings.Clone(key)); len(w.keys) < maxLoadSamples {
		return
	}
	for i := range maxLoadSamples / 2 { // one of each pair, at random, since requests often alternate
		w.keys[i] = w.keys[2*i+rand.IntN(2)]
	}
	w.keys, w.weight = w.keys[:maxLoadSamples/2], 2*w.weight
	m.skip.Store(uint32(w.weight) - 1)
}

// advance starts a new window if it is time, and returns the time.
func (m *loadMeter) advance() time.Time {
	now := m.now()
	if age := now.Sub(m.current.start); age >= m.window {
		if m.previous = m.current; age >= 2*m.window {
			m.previous = loadWindow{start: now.Add(-m.window)}
		}
		m.current = loadWindow{start: now, weight: 1}
		m.skip.Store(0)
	}
	return now
}

type sampledKey struct {
	model.HotKey
	samples int
}

// rates returns the load over the last one or two windows, without its hot keys.
func (m *loadMeter) rates() Load {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.advance()
	seconds := now.Sub(m.previous.start).Seconds()
	return Load{At: now.UnixMicro(), Load: model.Load{
		Reads: (m.previous.reads + m.current.reads) / seconds, Writes: (m.previous.writes + m.current.writes) / seconds,
	}}
}

// KeySample is the distinct keys of a sample of requests, in order.
type KeySample []sampledKey

// shareBefore returns the share of the requests that are for lesser keys.
func (s KeySample) shareBefore(key string) float64 {
	var before, total float64
	for _, k := range s {
		if total += k.Rate; k.Key < key {
			before += k.Rate
		}
	}
	return before / total
}

// DividedBy reports whether a split at key would leave each side at least a quarter of the requests.
func (s KeySample) DividedBy(key string) bool { return math.Abs(s.shareBefore(key)-0.5) <= 0.25 }

// Middle returns the key that divides the requests most evenly. It reports false if none divides them.
func (s KeySample) Middle() (key string, found bool) {
	if len(s) == 0 {
		return "", false
	}
	skew := func(k sampledKey) float64 { return math.Abs(s.shareBefore(k.Key) - 0.5) }
	key = slices.MinFunc(s, func(a, b sampledKey) int { return cmp.Compare(skew(a), skew(b)) }).Key
	return key, s.DividedBy(key)
}

func (m *loadMeter) keys() (keys KeySample) {
	m.mu.Lock()
	seconds := m.advance().Sub(m.previous.start).Seconds()
	for _, w := range [...]*loadWindow{&m.previous, &m.current} {
		for _, key := range w.keys {
			keys = append(keys, sampledKey{HotKey: model.HotKey{Key: key, Rate: w.weight / seconds}, samples: 1})
		}
	}
	m.mu.Unlock()

	slices.SortFunc(keys, func(a, b sampledKey) int { return strings.Compare(a.Key, b.Key) })
	distinct := keys[:0]
	for _, k := range keys {
		if n := len(distinct); n > 0 && distinct[n-1].Key == k.Key {
			distinct[n-1].Rate += k.Rate
			distinct[n-1].samples++
		} else {
			distinct = append(distinct, k)
		}
	}
	return distinct
}

// hotKeys leaves out the keys that were sampled too seldom to be told from chance.
func (m *loadMeter) hotKeys() (hot []model.HotKey) {
	for _, k := range m.keys() {
		if k.samples >= 4 && k.Key != "" { // a scan of a whole table starts at no row
			hot = append(hot, k.HotKey)
		}
	}
	slices.SortStableFunc(hot, func(a, b model.HotKey) int { return cmp.Compare(b.Rate, a.Rate) })
	return slices.Clip(hot[:min(len(hot), maxHotKeys)])
}

// recordRead counts each key of a read, and the start of each range.
func (m *loadMeter) recordRead(read *model.Read) {
	for _, key := range read.Keys {
		m.record(key, false)
	}
	for i := range read.Ranges {
		m.record(read.Ranges[i].Start, false)
	}
}
