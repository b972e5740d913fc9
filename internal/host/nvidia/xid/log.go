package xid

import (
	"encoding/json"
	"fmt"
	"regexp"
)

// Log is what a kernel's log tells of NVIDIA's devices. Snapshots hold its JSON.
type Log struct {
	// Records are in the order of their latest occurrences.
	Records []Record `json:"records"`
	// PassedOver counts the lines that name an Xid but are not the kernel's report of one.
	PassedOver int64 `json:"passedOver,omitempty"`
	// Unmarked is true if the first lines have no time or other mark of a log. So it
	// is with `dmesg -t`, but also with a file that is empty or was given by mistake.
	Unmarked bool `json:"unmarked,omitempty"`
}

// Unmarshal reads a Log's JSON, and refuses what no log could have given.
func Unmarshal(data []byte) (Log, error) {
	var log Log
	if err := json.Unmarshal(data, &log); err != nil {
		return Log{}, err
	}
	if len(log.Records) > 2*maxEvents {
		return Log{}, fmt.Errorf("more than %d records, which is the limit", 2*maxEvents)
	}
	isAddress := regexp.MustCompile(`^` + addressPattern + `$`)
	for i, record := range log.Records {
		if !isAddress.MatchString(record.Address) {
			return Log{}, fmt.Errorf("records[%d] has no PCI address", i)
		}
	}
	return log, nil
}
