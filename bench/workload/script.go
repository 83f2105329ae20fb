package workload

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
)

// Script is the steps that each of some callers takes, in order. It is made before the clock starts, so that stores in
// different languages do the same work and none pays for a generator.
//
// A step is its Action, its N in four little-endian bytes, and then its Key and its End, each after a byte of length.
type Script [][]byte

// Action is what a Step does. Every action but Add ends a call.
type Action byte

// The actions.
const (
	Get        Action = 'G' // read the row
	Scan       Action = 'S' // read the N rows before End or, if that is empty, up to N rows
	Add        Action = 'A' // as Put, but the row waits for the caller's next Put
	Put        Action = 'P' // write a whole row, with the values of row N
	Update     Action = 'U' // write the field N modulo the number of fields, and keep the others
	ReadUpdate Action = 'R' // Get and then Update
)

// Step is one of a caller's steps.
type Step struct {
	Action   Action
	N        int
	Key, End string
}

// Append gives a caller one more step.
func (s Script) Append(caller int, step Step) {
	steps := binary.LittleEndian.AppendUint32(append(s[caller], byte(step.Action)), uint32(step.N))
	steps = append(append(steps, byte(len(step.Key))), step.Key...)
	s[caller] = append(append(steps, byte(len(step.End))), step.End...)
}

// take reads the first of some steps, and returns the rest.
func (s *Step) take(steps string) string {
	s.Action, s.N = Action(steps[0]), int(binary.LittleEndian.Uint32([]byte(steps[1:5])))
	middle := 6 + int(steps[5])
	end := middle + 1 + int(steps[middle])
	s.Key, s.End = steps[6:middle], steps[middle+1:end]
	return steps[end:]
}

// Draw shares so many steps among callers. newStep is called once for each caller, with a generator of its own.
func Draw(callers, steps int, newStep func(random *rand.Rand) func() Step) Script {
	script := make(Script, callers)
	for caller := range script {
		next := newStep(Random(callers<<16 + caller))
		for range max(1, steps/callers) {
			script.Append(caller, next())
		}
	}
	return script
}

// Loading writes the rows with these numbers: a few callers each write a batch at a time.
func (r *Rows) Loading(numbers []int) Script {
	const loaders, batchBytes = 4, 1 << 20
	script, caller := make(Script, loaders), 0
	for batch := range slices.Chunk(numbers, max(1, min(1000, batchBytes/(r.Fields*r.FieldBytes)))) {
		for i, number := range batch {
			step := Step{Action: Add, N: number, Key: r.Key(number)}
			if i == len(batch)-1 {
				step.Action = Put
			}
			script.Append(caller, step)
		}
		caller = (caller + 1) % loaders
	}
	return script
}
