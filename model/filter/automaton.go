package filter

import (
	"encoding/binary"
	"slices"

	"rsc.io/binaryregexp/syntax"
)

// automaton matches a whole subject with one look-up in a table for each byte, which is many times faster than the
// regexp package. It fills in the table as subjects reach new states, and gives up when that outgrows its budget.
type automaton struct {
	program *syntax.Prog
	states  []state
	next    []stateID // a row of 256 for each state
	byName  map[string]stateID
	budget  int // bytes left for states
	visited []bool
}

type stateID uint16

// The ids with a fixed meaning. The first two have rows that are never used.
const (
	unexplored stateID = iota
	hopeless
	initial
)

// state is where the program may be after some bytes.
type state struct {
	threads  []uint32 // sorted instructions, before any empty steps
	previous rune     // stands for the last byte in assertions such as \b; -1 at the start
	accepts  bool
}

const (
	rowBytes             = 256 * 2
	budgetPerPatternByte = 8 * rowBytes
	maxAutomatonBytes    = 512 << 10
)

func newAutomaton(p pattern) *automaton {
	program, _ := syntax.Compile(p.tree.Simplify()) // it never fails on a tree that was parsed
	a := &automaton{
		program: program, states: make([]state, initial), next: make([]stateID, 256*initial), byName: map[string]stateID{},
		budget: min(budgetPerPatternByte*len(p.source), maxAutomatonBytes), visited: make([]bool, len(program.Inst)),
	}
	a.find([]uint32{uint32(program.Start)}, -1)
	return a
}

// match reports whether subject matches, if the automaton can decide that.
func (a *automaton) match(subject string) (matches, decided bool) {
	current, next := initial, a.next
	for i := range len(subject) {
		slot := int(current)<<8 | int(subject[i])
		if next[slot] > hopeless {
			current = next[slot]
			continue
		}
		if next[slot] == unexplored && a.budget > 0 {
			found := a.explore(current, rune(subject[i]))
			next = a.next
			next[slot] = found
		}
		if current = next[slot]; current <= hopeless {
			return false, current == hopeless
		}
	}
	return a.states[current].accepts, true
}

func (a *automaton) explore(from stateID, input rune) stateID {
	var threads []uint32
	a.follow(&a.states[from], input, func(step *syntax.Inst) {
		if step.Op != syntax.InstMatch && step.MatchRune(input) {
			threads = append(threads, step.Out)
		}
	})
	if len(threads) == 0 {
		return hopeless
	}
	slices.Sort(threads)
	switch { // assertions tell only three kinds of byte apart
	case syntax.IsWordChar(input):
		input = 'a'
	case input != '\n':
		input = ' '
	}
	return a.find(slices.Compact(threads), input)
}

// find returns a state's id, and adds the state if it is new.
func (a *automaton) find(threads []uint32, previous rune) stateID {
	name := []byte{byte(previous)}
	for _, thread := range threads {
		name = binary.AppendUvarint(name, uint64(thread))
	}
	if id, known := a.byName[string(name)]; known {
		return id
	}
	id, added := stateID(len(a.states)), state{threads: threads, previous: previous}
	a.follow(&added, -1, func(step *syntax.Inst) { added.accepts = added.accepts || step.Op == syntax.InstMatch })
	a.states, a.next, a.byName[string(name)] = append(a.states, added), append(a.next, make([]stateID, 256)...), id
	a.budget -= rowBytes + len(name) + 4*cap(threads)
	return id
}

// follow takes every empty step that is open before the input, which is -1 at the end. It visits the instructions that
// match a byte or the whole subject.
func (a *automaton) follow(from *state, input rune, visit func(*syntax.Inst)) {
	clear(a.visited)
	holds := syntax.EmptyOpContext(from.previous, input)
	for pending := append(make([]uint32, 0, 32), from.threads...); len(pending) > 0; {
		at := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; a.visited[at] {
			continue
		}
		a.visited[at] = true
		switch step := &a.program.Inst[at]; step.Op {
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, step.Out, step.Arg)
		case syntax.InstNop, syntax.InstCapture:
			pending = append(pending, step.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(step.Arg)&^holds == 0 {
				pending = append(pending, step.Out)
			}
		default:
			visit(step)
		}
	}
}
