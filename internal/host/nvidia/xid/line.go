package xid

import (
	"encoding/json"
	"regexp"
	"strings"
)

// lineForms recognises what dmesg, journalctl, syslog, Talos and /dev/kmsg put before
// a message of the kernel's. Nothing else may stand there: so a line that a process
// logged, or that only quotes a message, is not taken for one.
type lineForms struct {
	prefix, kmsg, colour, field *regexp.Regexp
}

func newLineForms() lineForms {
	const (
		priority = `<[0-7]>|kern *: *[a-z]+ *: ` // dmesg --raw and --decode
		clock    = `\d\d:\d\d:\d\d(?:[.,]\d+)?`
		date     = `\d{4}-\d\d-\d\d[T ]` + clock + `(?:Z|[+-]\d\d:?\d\d)?` + // ISO 8601
			`|[\pL\pM.]+ \d{4}-\d\d-\d\d ` + clock + ` [\w+-]+` + // journalctl -o short-full
			`| ?[\pL\pM\d.]+ +\d\d? ` + clock + // syslog, and journalctl -o short, in any language
			`| *\d+\.\d+` // journalctl -o short-unix
		// Uptime, a date, a delta or a caller's id.
		brackets = `(?:\[[\pL\pM\d .,:+<>*-]*[\d>*] *\] ?)*`
		sender   = `(?:[\w.-]+ )?(?:kern\.[a-z]+ )?kernel: ` // BusyBox's syslog names the facility
		talos    = `(?:[\w.:-]+: )?kern: +[a-z]+: \[[\dTZ.:+-]+\]: `
	)
	return lineForms{
		prefix: regexp.MustCompile(`^` + talos + `|^(?:` + priority + `)?(?:(?:` + date + `) )?` + brackets + `(?:` + sender + brackets + `)?`),
		kmsg:   regexp.MustCompile(`^[0-7],\d+,\d+,[^;]*;`),
		colour: regexp.MustCompile(`\x1b\[[\d;]*m`),
		field:  regexp.MustCompile(`^\s*(?:(MESSAGE|_TRANSPORT)=|"(MESSAGE|_TRANSPORT|msg|pri|fac)" ?: )(.*)`),
	}
}

// message returns what follows the prefix of a line.
func (f lineForms) message(line string) string {
	if header := f.kmsg.FindString(line); header != "" {
		return strings.ReplaceAll(line[len(header):], `\x0a`, "\n")
	}
	if strings.Contains(line, "\x1b") {
		line = f.colour.ReplaceAllLiteralString(line, "")
	}
	// Syslog writes a line break as its octal code.
	return strings.ReplaceAll(line[len(f.prefix.FindString(line)):], "#012", "\n")
}

// isMarked reports whether a line has what only a log's lines have.
func (f lineForms) isMarked(line string) bool {
	_, isJSON := jsonEntry(line)
	return isJSON || f.message(line) != line || f.field.MatchString(line) ||
		strings.HasPrefix(line, "Linux version ") || strings.HasPrefix(line, "-- ") // journalctl's remarks
}

// entry is a message in one of the forms with named fields: journalctl's verbose,
// export and JSON forms, and dmesg --json.
type entry struct {
	message string
	// text is all the entry's lines, of which some tell it from other entries.
	text string
	// foreign is true if it did not come from the kernel.
	foreign bool
}

// addField takes in a line, if it holds one of the fields that matter.
func (f lineForms) addField(e *entry, line string) bool {
	if !strings.ContainsAny(line, `="`) {
		return false
	}
	match := f.field.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	name, value := match[1]+match[2], match[3]
	if match[2] != "" {
		value = jsonText(strings.TrimSuffix(value, ","))
	}
	switch name {
	case "MESSAGE", "msg":
		e.message = value
	case "_TRANSPORT":
		e.foreign = e.foreign || value != "kernel"
	case "fac":
		e.foreign = e.foreign || value != "kern"
	case "pri": // a number holds the facility too, and the kernel's is 0
		e.foreign = e.foreign || number(value, 10) > 7
	}
	return true
}

// jsonEntry reads a line of journalctl's json, json-sse or json-seq.
func jsonEntry(line string) (entry, bool) {
	object := strings.TrimPrefix(strings.TrimPrefix(line, "data: "), "\x1e")
	var fields struct {
		Message   json.RawMessage `json:"MESSAGE"`
		Transport string          `json:"_TRANSPORT"`
		Cursor    string          `json:"__CURSOR"`
	}
	if !strings.HasPrefix(object, "{") || json.Unmarshal([]byte(object), &fields) != nil {
		return entry{}, false
	}
	// The fields come in a new order each time, so the line itself identifies nothing.
	message := jsonText(string(fields.Message))
	return entry{message, fields.Cursor + message, fields.Transport != "" && fields.Transport != "kernel"}, true
}

// jsonText returns the text of a field's value, and a number as it is. journalctl
// prints a list of bytes for a message that has a control character, which a process
// can bring about with its name.
func jsonText(value string) string {
	var raw []byte
	if strings.HasPrefix(value, "[") && json.Unmarshal([]byte(value), &raw) == nil {
		return string(raw)
	}
	_ = json.Unmarshal([]byte(value), &value)
	return value
}
