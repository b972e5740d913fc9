package xid

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeslice/nodeslice/internal/text"
)

const (
	// maxLine is far more than the kernel's longest message. The rest of a line is ignored.
	maxLine = 64 << 10
	// maxEvents bounds the different events that need no reset, and again those that do.
	maxEvents = 1024
	// firstLines is how many lines are searched for the marks of a log.
	firstLines = 50
)

// parser is an io.Writer that takes a log in pieces of any size.
type parser struct {
	forms    lineForms
	messages messages

	line  []byte // the last line, until its end comes
	entry entry  // the entry with named fields that is being read
	// lost is the start of the three-line message about a GPU that fell off the bus.
	lost string

	seen       map[Event]occurrences
	total      int64
	passedOver int64
	// unmarked counts the lines before the first that looks like a log's, and is -1 after it.
	unmarked int
}

type occurrences struct {
	count int64
	order int64
	// text is the latest line, and repeats is how often in a row it came: a log
	// without times has nothing else to tell two occurrences apart.
	text    string
	repeats int
}

func newParser() *parser {
	return &parser{forms: newLineForms(), messages: newMessages(), seen: map[Event]occurrences{}}
}

func (p *parser) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if len(p.line) == 0 {
			piece = bytes.TrimLeft(piece, "\x00") // a crash leaves zeros in a log
		}
		p.line = append(p.line, piece[:min(len(piece), maxLine-len(p.line))]...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			p.endLine()
		}
	}
	return len(data), nil
}

func (p *parser) endLine() {
	// A log that was copied out of a web page has no-break spaces.
	line := strings.ReplaceAll(strings.TrimRight(string(p.line), "\r\n"), "\u00a0", " ")
	p.line = p.line[:0]
	if line != "" && p.unmarked >= 0 && p.unmarked < firstLines {
		if p.unmarked++; p.forms.isMarked(line) {
			p.unmarked = -1
		}
	}
	switch trimmed := strings.TrimSpace(line); {
	case trimmed == "", trimmed[0] == '}', strings.Contains(line, " [s="): // the last heads a verbose entry
		p.endEntry()
		p.entry.text = line
	case strings.HasPrefix(trimmed, `"__CURSOR"`), strings.HasPrefix(trimmed, "__CURSOR="), strings.HasPrefix(trimmed, `"time"`):
		p.entry.text = strings.TrimSuffix(trimmed, ",")
	}
	mayBeField := strings.Contains(line, "MESSAGE") || strings.Contains(line, "_TRANSPORT") || strings.HasPrefix(strings.TrimSpace(line), `"`)
	if mayBeField && p.forms.addField(&p.entry, line) {
		return
	}
	if !mentionsNVIDIA(line) && !hasMessageInBytes(line) {
		return
	}
	if e, ok := jsonEntry(line); ok {
		p.add(e)
		return
	}
	p.add(entry{message: p.forms.message(line), text: line})
}

func mentionsNVIDIA(line string) bool {
	return strings.Contains(line, "NVRM: ") || strings.Contains(line, "SXid (")
}

func hasMessageInBytes(line string) bool {
	return strings.Contains(line, `"MESSAGE":[`) || strings.Contains(line, `"MESSAGE": [`) || strings.Contains(line, `"MESSAGE" : [`)
}

func (p *parser) endEntry() {
	if p.entry.text += p.entry.message; mentionsNVIDIA(p.entry.message) {
		p.add(p.entry)
	}
	p.entry = entry{}
}

func (p *parser) add(e entry) {
	// A later line of the three may be indented, and the second does not end the message.
	if rest := strings.TrimSpace(e.message); p.lost != "" && (strings.HasPrefix(rest, "NVRM: (PCI ID") || strings.Contains(rest, "fallen off the bus and")) {
		e.message = p.lost + "\n" + rest
	}
	event, ok := p.messages.parse(e.message)
	if p.lost = ""; !ok && !e.foreign && strings.HasPrefix(e.message, "NVRM: The NVIDIA GPU ") && len(e.message) < 200 {
		p.lost = e.message
	}
	if !ok || e.foreign {
		if strings.Contains(e.message, "NVRM: Xid (") {
			p.passedOver++
		}
		return
	}
	seen, known := p.seen[event]
	if !known && !p.hasRoom(event) {
		return
	}
	p.total++
	seen.count, seen.order = seen.count+1, p.total
	if seen.repeats++; seen.text != e.text {
		seen.text, seen.repeats = e.text, 1
	}
	p.seen[event] = seen
}

// hasRoom keeps a flood of harmless events from hiding one that needs a reset.
func (p *parser) hasRoom(event Event) bool {
	action, _ := event.Explain()
	return len(p.seen) < maxEvents || action >= Reset && len(p.seen) < 2*maxEvents
}

// log returns what was found so far. An unfinished line or entry counts as it is,
// on a copy, so that more of it can still be written.
func (p *parser) log() Log {
	end := *p
	end.seen, end.line = maps.Clone(p.seen), slices.Clone(p.line)
	end.endLine()
	end.endEntry()

	log := Log{Records: []Record{}, PassedOver: end.passedOver, Unmarked: end.unmarked >= 0 && len(end.seen) == 0}
	for event, seen := range end.seen {
		log.Records = append(log.Records, Record{event, seen.count, text.Hash(seen.text + strconv.Itoa(seen.repeats))})
	}
	slices.SortFunc(log.Records, func(a, b Record) int { return cmp.Compare(end.seen[a.Event].order, end.seen[b.Event].order) })
	return log
}
