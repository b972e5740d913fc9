package smbios

import (
	"errors"
	"slices"
	"strings"
)

// The types of record that are read, from the SMBIOS specification (DMTF DSP0134).
const (
	typeSlot         = 9
	typeMemoryArray  = 16
	typeMemoryDevice = 17
	typeEnd          = 127
)

// Every record starts with its type, the length of its fields and its handle.
const (
	headerSize = 4
	handleAt   = 2
)

var (
	errCut    = errors.New("the table is cut short")
	errLength = errors.New("the table is damaged: a record is shorter than its own header")
)

// record is one SMBIOS structure: fields at fixed offsets, followed by the texts
// that some of the fields refer to by number.
type record struct {
	fields []byte
	texts  []string
}

func (r record) kind() byte { return r.fields[0] }

// number returns a little-endian field. Records of older versions are shorter,
// and a field that they lack is 0.
func (r record) number(offset, size int) int64 {
	if offset+size > len(r.fields) {
		return 0
	}
	var n int64
	for _, b := range slices.Backward(r.fields[offset : offset+size]) {
		n = n<<8 | int64(b)
	}
	return n
}

func (r record) text(offset int) string {
	if n := int(r.number(offset, 1)); n > 0 && n <= len(r.texts) {
		return strings.TrimSpace(r.texts[n-1])
	}
	return ""
}

func newRecord(kind, length byte) *record {
	r := &record{fields: make([]byte, length)}
	r.fields[0], r.fields[1] = kind, length
	return r
}

func (r *record) setNumber(offset, size int, n int64) {
	for i := range size {
		r.fields[offset+i] = byte(n >> (8 * i))
	}
}

func (r *record) setText(offset int, text string) {
	if text = strings.ReplaceAll(text, "\x00", ""); text != "" {
		r.texts = append(r.texts, text)
		r.fields[offset] = byte(len(r.texts))
	}
}

func (r record) encode() string {
	return string(r.fields) + strings.Join(r.texts, "\x00") + "\x00\x00"
}

// split cuts a table into records. If one is bad, it returns those before it, and
// the rest of the table.
func split(table string) (records []record, rest string, err error) {
	// `dmidecode --dump-bin` writes the entry point before the table.
	const dumpHeaderSize = 32
	if strings.HasPrefix(table, "_SM_") || strings.HasPrefix(table, "_SM3_") || strings.HasPrefix(table, "_DMI_") {
		table = table[min(dumpHeaderSize, len(table)):]
	}
	for table != "" {
		if len(table) < headerSize || len(table) < int(table[1]) {
			return records, table, errCut
		}
		length := int(table[1])
		if length < headerSize {
			return records, table, errLength
		}
		r := record{fields: []byte(table[:length])}
		if r.kind() == typeEnd {
			return append(records, r), "", nil
		}
		texts, next, ended := strings.Cut(table[length:], "\x00\x00")
		if !ended {
			return records, table, errCut
		}
		if texts != "" {
			r.texts = strings.Split(texts, "\x00")
		}
		records, table = append(records, r), next
	}
	return records, "", nil
}
