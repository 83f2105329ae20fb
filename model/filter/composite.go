package filter

// chain gives each link the output of the one before.
type chain struct {
	links    []stage
	sinks    bool
	decisive int // how many of the first links end the row by being spent: all, or up to the first with a sink
}

func (c *chain) start() {
	for _, link := range c.links {
		link.start()
	}
}

func (c *chain) apply(cells []item) []item {
	for _, link := range c.links {
		if len(cells) == 0 {
			break
		}
		cells = link.apply(cells)
	}
	return cells
}

func (c *chain) spent() bool {
	for _, link := range c.links[:c.decisive] {
		if link.spent() {
			return true
		}
	}
	return false
}

// interleave gives each branch a copy of the input, and merges their outputs.
type interleave struct {
	program       *Program
	branches      []stage
	input, output []item
}

func (n *interleave) start() {
	for _, branch := range n.branches {
		branch.start()
	}
}

func (n *interleave) apply(cells []item) []item {
	n.output = n.output[:0]
	for _, branch := range n.branches {
		n.input = append(n.input[:0], cells...)
		n.output = n.program.gather(n.output, branch.apply(n.input))
		if n.program.err != nil {
			return nil
		}
	}
	if len(cells) > 1 {
		sortBySource(n.output)
	}
	output := n.output
	n.input, n.output = reusable(n.input), reusable(n.output)
	return output
}

func (n *interleave) spent() bool {
	for _, branch := range n.branches {
		if !branch.spent() {
			return false
		}
	}
	return true
}

// condition chooses a branch by whether the predicate passes any cell. It takes the whole row as one batch.
type condition struct {
	predicate, then, otherwise stage
	input                      []item
}

func (c *condition) start() {
	c.predicate.start()
	c.then.start()
	c.otherwise.start()
}

func (c *condition) apply(cells []item) []item {
	c.input = append(c.input[:0], cells...)
	holds := len(c.predicate.apply(c.input)) > 0
	c.input = reusable(c.input)
	if holds {
		return c.then.apply(cells)
	}
	return c.otherwise.apply(cells)
}

func (c *condition) spent() bool {
	return c.otherwise.spent() && (c.predicate.spent() || c.then.spent())
}

// reusable lets go of a large buffer, so that a filter of many parts does not keep a copy of a wide row in each.
func reusable(buffer []item) []item {
	const keptCells = 128
	if cap(buffer) > keptCells {
		return nil
	}
	return buffer
}
