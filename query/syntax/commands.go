package syntax

import (
	"math"
	"strconv"
	"strings"

	"github.com/tartandb/tartan/model"
)

// Verb is what a Command does.
type Verb uint8

// The verbs, with the fields that each uses. An empty Name stands for ALL.
const (
	Run         Verb = iota // Query
	Copy                    // Query, Options
	Declare                 // the cursor Name for Query, perhaps Held
	Fetch                   // Count rows of the cursor Name
	CloseCursor             // Name
	Begin                   // Options are settings
	Commit                  //
	Rollback                //
	Savepoint               // Name
	Release                 // Name
	RollbackTo              // Name
	Set                     // Options, perhaps Local
	Reset                   // Name, perhaps Local
	Show                    // Name
	Deallocate              // Name
	Discard                 // DISCARD ALL
	Idle                    // has nothing to do here, as UNLISTEN
)

// Command is a statement of a session: a query, or one that is about the session itself.
type Command struct {
	Verb    Verb
	Tag     string // PostgreSQL's word for its completion
	Name    string
	Options []Option
	Local   bool
	Held    bool // the cursor outlasts its transaction
	Count   int64

	Query  string // not yet parsed
	Offset int    // where Query starts in the text, or -1 if it is not there
	Params int    // how many Query takes
}

// Option is a setting, or an option of COPY. Its name is in lower case.
type Option struct{ Name, Value string }

// ParseCommands reads statements that have semicolons between them.
func ParseCommands(sql string) (commands []Command, err error) {
	p := commandParser{parser{tokenStream: newTokenStream(sql)}}
	for p.kind != endOfInput {
		if p.accept(";") {
			continue
		}
		if commands = append(commands, p.command()); !p.atEnd() {
			p.unexpected()
		}
	}
	return commands, p.err
}

type commandParser struct{ parser }

func (p *commandParser) atEnd() bool { return p.kind == endOfInput || p.is(";") }

var unsupported = wordSet("prepare execute listen notify move lock call do load checkpoint")

func (p *commandParser) command() Command {
	switch verb := p.acceptOne("begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release", "set", "reset", "show",
		"deallocate", "discard", "unlisten", "copy", "declare", "fetch", "close"); verb {
	case "":
		if p.in(unsupported) {
			p.fail(FeatureNotSupported, p.Span, strings.ToUpper(p.text)+" is not supported")
		} else if p.in(writes) {
			p.unexpected()
		}
		return p.skipQuery(Command{Verb: Run, Tag: "SELECT"})
	case "begin", "start":
		p.acceptOne("work", "transaction")
		return Command{Verb: Begin, Tag: map[string]string{"begin": "BEGIN", "start": "START TRANSACTION"}[verb], Options: p.modes("")}
	case "commit", "end":
		p.acceptOne("work", "transaction")
		return Command{Verb: Commit, Tag: "COMMIT"}
	case "rollback", "abort":
		if p.acceptOne("work", "transaction"); p.accept("to") {
			p.accept("savepoint")
			return Command{Verb: RollbackTo, Tag: "ROLLBACK", Name: p.folded()}
		}
		return Command{Verb: Rollback, Tag: "ROLLBACK"}
	case "savepoint":
		return Command{Verb: Savepoint, Tag: "SAVEPOINT", Name: p.folded()}
	case "release":
		p.accept("savepoint")
		return Command{Verb: Release, Tag: "RELEASE", Name: p.folded()}
	case "set":
		return p.set()
	case "reset":
		return Command{Verb: Reset, Tag: "RESET", Name: p.setting()}
	case "show":
		return Command{Verb: Show, Tag: "SHOW", Name: p.setting()}
	case "deallocate":
		p.accept("prepare")
		return p.oneOrAll(Deallocate, "DEALLOCATE")
	case "close":
		return p.oneOrAll(CloseCursor, "CLOSE CURSOR")
	case "discard":
		if what := p.acceptOne("plans", "sequences", "temp", "temporary"); what != "" {
			return Command{Verb: Idle, Tag: "DISCARD " + strings.ToUpper(what)}
		}
		p.expect("all")
		return Command{Verb: Discard, Tag: "DISCARD ALL"}
	case "unlisten":
		p.next()
		return Command{Verb: Idle, Tag: "UNLISTEN"}
	case "copy":
		return p.copy()
	case "declare":
		return p.declare()
	}
	return p.fetch()
}

// skipQuery moves to the end of the statement, or to the parenthesis that closes a COPY's query.
func (p *commandParser) skipQuery(c Command) Command {
	c.Offset, p.params = p.Start, 0
	for depth := 0; !p.atEnd() && (depth > 0 || c.Verb != Copy || !p.is(")")); {
		switch {
		case p.kind == parameter:
			p.parameter()
			continue
		case p.is("("):
			depth++
		case p.is(")"):
			depth--
		}
		p.next()
	}
	c.Query, c.Params = p.sql[c.Offset:p.since(c.Offset).End], p.params
	return c
}

// folded reads a name, which is in lower case unless it has quotes.
func (p *commandParser) folded() string {
	name := p.name()
	if name.Quoted {
		return name.Text
	}
	return strings.ToLower(name.Text)
}

func (p *commandParser) oneOrAll(verb Verb, tag string) Command {
	if p.accept("all") {
		return Command{Verb: verb, Tag: tag + " ALL"}
	}
	return Command{Verb: verb, Tag: tag, Name: p.folded()}
}

// modes reads those of a transaction, as the settings that they amount to.
func (p *commandParser) modes(prefix string) (settings []Option) {
	for {
		switch {
		case p.accept("isolation", "level"):
			level := p.next().text
			if !strings.EqualFold(level, "serializable") {
				level += " " + p.next().text
			}
			settings = append(settings, Option{prefix + "transaction_isolation", level})
		case p.accept("read", "only"), p.accept("read", "write"), p.accept("deferrable"), p.accept("not", "deferrable"), p.accept(","):
		default:
			return settings
		}
	}
}

func (p *commandParser) setting() string {
	switch {
	case p.accept("all"):
		return ""
	case p.accept("time", "zone"):
		return "timezone"
	case p.accept("transaction", "isolation", "level"):
		return "transaction_isolation"
	case p.accept("session", "authorization"):
		return "session_authorization"
	case p.accept("names"):
		return "client_encoding"
	case p.accept("schema"):
		return "search_path"
	}
	name := p.name().Text
	if p.accept(".") {
		name += "." + p.name().Text
	}
	return strings.ToLower(name)
}

func (p *commandParser) set() Command {
	c := Command{Verb: Set, Tag: "SET"}
	if p.accept("session", "characteristics", "as", "transaction") {
		c.Options = p.modes("default_")
		return c
	}
	if c.Local = p.accept("local"); !p.sees("session", "authorization") {
		p.accept("session")
	}
	if p.accept("transaction") {
		c.Options, c.Local = p.modes(""), true
		return c
	}
	name := p.setting()
	if p.acceptOne("=", "to"); p.accept("default") || (name == "timezone" && p.accept("local")) {
		c.Verb, c.Name = Reset, name
		return c
	}
	if name == "timezone" && p.accept("interval") {
		c.Options = []Option{{name, p.optionValue()}}
		p.accept("hour", "to", "minute")
		return c
	}
	c.Options = []Option{{name, strings.Join(list(&p.parser, p.optionValue), ", ")}}
	return c
}

func (p *commandParser) optionValue() string {
	sign := p.acceptOne("-", "+")
	if p.kind == endOfInput || p.kind == symbol || p.kind == unclosed || p.kind == parameter {
		p.unexpected()
	}
	return sign + p.next().text
}

func (p *commandParser) copy() Command {
	c := Command{Verb: Copy, Tag: "COPY", Offset: -1}
	if p.accept("(") {
		c = p.skipQuery(c)
		p.expect(")")
	} else {
		start, columns := p.Start, "*"
		p.tableName(&From{})
		table := p.sql[start:p.since(start).End]
		if start = p.End; p.is("(") {
			enclosed(&p.parser, p.expression)
			columns = p.sql[start:max(start, p.previous.Start)]
		}
		c.Query = "SELECT " + columns + " FROM " + table
	}
	if p.is("from") {
		p.fail(ReadOnly, p.Span, "SQL only reads; load a file with `tartan import`")
	}
	if p.expect("to"); p.kind == stringLiteral || p.is("program") {
		p.fail(FeatureNotSupported, p.Span, `COPY writes only TO STDOUT; psql's \copy saves that in a file`)
	}
	p.expect("stdout")
	if p.accept("with"); p.is("(") {
		c.Options = enclosed(&p.parser, p.copyOption)
	}
	for !p.atEnd() { // the older form, which has no commas
		if format := p.acceptOne("csv", "binary"); format != "" {
			c.Options = append(c.Options, Option{"format", format})
		} else if p.accept("header") {
			c.Options = append(c.Options, Option{"header", "true"})
		} else {
			c.Options = append(c.Options, p.copyOption())
		}
	}
	return c
}

func (p *commandParser) copyOption() Option {
	o := Option{Name: "force_quote", Value: "true"}
	if !p.accept("force", "quote") {
		o.Name = strings.ToLower(p.optionValue())
	}
	if p.accept("as"); p.accept("*") {
		o.Value = "*"
	} else if !p.is(",") && !p.is(")") {
		o.Value = p.optionValue()
	}
	return o
}

func (p *commandParser) declare() Command {
	c := Command{Verb: Declare, Tag: "DECLARE CURSOR", Name: p.folded()}
	p.acceptOne("insensitive", "asensitive")
	p.accept("no", "scroll")
	if c.Held = p.accept("cursor", "with", "hold", "for"); !c.Held && !p.accept("cursor", "for") && !p.accept("cursor", "without", "hold", "for") {
		p.fail(FeatureNotSupported, p.Span, "a cursor only goes forward: write DECLARE name CURSOR [WITH HOLD] FOR query")
	}
	return p.skipQuery(c)
}

func (p *commandParser) fetch() Command {
	c := Command{Verb: Fetch, Tag: "FETCH", Count: 1}
	p.acceptOne("next", "forward")
	if p.accept("all") {
		c.Count = math.MaxInt64
	} else if p.kind == numberLiteral {
		c.Count, _ = strconv.ParseInt(p.next().text, 10, 64)
	}
	if c.Count < 1 || p.is("-") || p.in(wordSet("prior first last absolute relative backward")) {
		p.fail(FeatureNotSupported, p.Span, "a cursor only goes forward, so FETCH takes NEXT, ALL or a count of at least 1, and not "+model.Quote(p.text))
	}
	p.acceptOne("from", "in")
	c.Name = p.folded()
	return c
}
