// Package xid finds the errors of NVIDIA's GPUs (Xids) and NVSwitches (SXids) in
// the kernel's log.
package xid

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Event is one kind of error on one device.
type Event struct {
	// Address is the PCI address of the GPU or NVSwitch.
	Address string `json:"address"`
	Switch  bool   `json:"switch,omitempty"`
	Code    int    `json:"code"`
	// Fatal is the driver's own word on an SXid or an NVLink error.
	Fatal bool `json:"fatal,omitempty"`
	// Recovery is the action that Xid 154 names, as the driver numbers them.
	Recovery int `json:"recovery,omitempty"`
}

// Record is an event and its occurrences. It holds nothing of the log's text.
type Record struct {
	Event
	Count int64 `json:"count"`
	// Latest identifies the last occurrence, and is the same when the log is read again.
	Latest string `json:"latest"`
}

// Name returns a text such as "Xid 79".
func (e Event) Name() string {
	if e.Switch {
		return fmt.Sprintf("SXid %d", e.Code)
	}
	return fmt.Sprintf("Xid %d", e.Code)
}

const addressPattern = `([0-9a-fA-F]{4,8}):([0-9a-fA-F]{2}):([0-9a-fA-F]{2})(?:\.([0-7]))?`

// messages recognises the drivers' messages. Every pattern is anchored, since the
// name that a process gave itself may be anywhere else in one.
type messages struct {
	xid, sxid, offBus, fatality, recovery *regexp.Regexp
}

func newMessages() messages {
	return messages{
		xid:    regexp.MustCompile(`^NVRM: (?:GPU\d+ )?Xid \((?:PCI:)?` + addressPattern + `(?: GPU-C?I:\w+)*\): (\d{1,5})(?:,|\s)(.*)`),
		sxid:   regexp.MustCompile(`^(?:nvidia-nvswitch\d*: )?SXid \((?:PCI:)?` + addressPattern + `\): (\d{1,6}), (?i:(fatal)|non-?fatal)\b`),
		offBus: regexp.MustCompile(`^NVRM: (?:GPU (?:at )?|The NVIDIA GPU )(?:PCI:)?` + addressPattern + `(?:: GPU| \(PCI ID: [\w:]+\) installed in this system)? has fallen off the bus`),
		// The last such word counts, as the process's name comes before the driver's text.
		fatality: regexp.MustCompile(`(?i)^.*\s(?:(fatal)|non-?fatal)\b`),
		recovery: regexp.MustCompile(`GPU recovery action changed from [^,]* to 0x([0-9a-fA-F]{1,2})\b[^,]*$`),
	}
}

// parse returns the event that one of the kernel's messages tells of.
func (m messages) parse(message string) (Event, bool) {
	if match := m.sxid.FindStringSubmatch(message); match != nil {
		return Event{Address: address(match), Switch: true, Code: number(match[5], 10), Fatal: match[6] != ""}, true
	}
	// One form of this message has three lines.
	if match := m.offBus.FindStringSubmatch(strings.ReplaceAll(message, "\nNVRM:", "")); match != nil {
		return Event{Address: address(match), Code: codeOffBus}, true
	}
	match := m.xid.FindStringSubmatch(strings.ReplaceAll(message, "\n", " "))
	if match == nil {
		return Event{}, false
	}
	event, rest := Event{Address: address(match), Code: number(match[5], 10)}, match[6]
	if word := m.fatality.FindStringSubmatch(rest); word != nil && isNVLink5(event.Code) && !endsInName(rest) {
		event.Fatal = word[1] != ""
	}
	if action := m.recovery.FindStringSubmatch(rest); action != nil && event.Code == codeRecovery {
		event.Recovery = number(action[1], 16)
	}
	return event, true
}

// endsInName reports whether a message may end in a process's name. dmesg prints it so
// if the name has a line break, and the last word is then the process's own.
func endsInName(message string) bool {
	const longestName = 15
	_, name, found := strings.Cut(message, " name=")
	return found && len(name) <= longestName
}

// address spells a match's first four groups as the kernel does. An Xid names no function.
func address(match []string) string {
	domain, _ := strconv.ParseUint(match[1], 16, 32)
	return strings.ToLower(fmt.Sprintf("%04x:%s:%s.%d", domain, match[2], match[3], number(match[4], 10)))
}

// number is for digits that a pattern has matched. It takes "" for 0.
func number(digits string, base int) int {
	n, _ := strconv.ParseInt(digits, base, 32)
	return int(n)
}
