package xid

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const offBus = "NVRM: Xid (PCI:0000:3b:00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus."

func parse(log string) Log {
	p := newParser()
	_, _ = p.Write([]byte(log)) // it cannot fail
	return p.log()
}

func events(log Log) (events []Event) {
	for _, record := range log.Records {
		events = append(events, record.Event)
	}
	return events
}

// kernelForms are the ways in which the tools print a message of the kernel's.
func kernelForms() map[string]string {
	return map[string]string{
		"dmesg":                     "[  812.000001] %s\n",
		"dmesg -t":                  "%s\n",
		"dmesg -T":                  "[Tue Mar  3 09:15:02 2026] %s\n",
		"dmesg -T in French":        "[mar. févr.  3 09:15:02 2026] %s\n",
		"dmesg -H":                  "[Mar 3 09:15] %s\n",
		"dmesg -H, later":           "[  +0.000120] %s\n",
		"dmesg -d":                  "[  812.000001 <    0.000120>] %s\n",
		"dmesg -dt":                 "[<    0.000120>] %s\n",
		"dmesg -r":                  "<4>[  812.000001] %s\n",
		"dmesg -x":                  "kern  :notice: [  812.000001] %s\n",
		"dmesg -x iso":              "kern  :err   : 2026-03-03T09:15:02,000001-05:00 %s\n",
		"dmesg with callers":        "[  812.000001] [   T4711] %s\n",
		"dmesg --color":             "\x1b[32m[  812.000001] \x1b[0m\x1b[1m%s\x1b[0m\n",
		"dmesg --json":              "{\n   \"dmesg\": [\n      {\n         \"pri\": 4,\n         \"time\": 812.000001,\n         \"msg\": %q\n      }\n   ]\n}\n",
		"kmsg":                      "4,1520,812000001,-,caller=T4711;%s\n SUBSYSTEM=pci\n",
		"journalctl":                "-- Boot 0f6d --\nMar 03 09:15:02 gpu-7.example kernel: %s\n",
		"journalctl no-hostname":    "Mar 03 09:15:02.000001 kernel: %s\n",
		"journalctl in Japanese":    " 3月 03 09:15:02 gpu-7 kernel: %s\n",
		"journalctl in Thai":        "มี.ค. 03 09:15:02 gpu-7 kernel: %s\n",
		"short-iso":                 "2026-03-03T09:15:02+0000 gpu-7 kernel: %s\n",
		"short-full":                "Tue 2026-03-03 09:15:02 UTC gpu-7 kernel: %s\n",
		"short-monotonic":           "[  812.000001] gpu-7 kernel: %s\n",
		"short-delta":               "[  812.000001 <    0.000120 >] gpu-7 kernel: %s\n",
		"short-delta, first":        "[  812.000001                ] gpu-7 kernel: %s\n",
		"short-unix":                "1772529302.000001 gpu-7 kernel: %s\n",
		"json":                      `{"MESSAGE":%q,"_TRANSPORT":"kernel"}` + "\n",
		"json-sse":                  `data: {"MESSAGE":%q,"_TRANSPORT":"kernel"}` + "\n\n",
		"json-pretty":               "{\n\t\"MESSAGE\" : %q,\n\t\"_TRANSPORT\" : \"kernel\"\n}\n",
		"export":                    "__CURSOR=s=1\n_TRANSPORT=kernel\nMESSAGE=%s\n\n",
		"verbose":                   "Tue 2026-03-03 09:15:02.000001 UTC [s=1;i=2]\n    _TRANSPORT=kernel\n    MESSAGE=%s\n",
		"kern.log":                  "Mar  3 09:15:02 gpu-7 kernel: [  812.000001] %s\n",
		"BusyBox":                   "Mar  3 09:15:02 gpu-7 kern.warn kernel: [  812.000001] %s\n",
		"syslog with a plain date":  "2026-03-03 09:15:02 gpu-7 kernel: %s\n",
		"short-unix, with no clock": "       812.000001 gpu-7 kernel: %s\n",
		"talosctl dmesg":            "192.0.2.7: kern: warning: [2026-03-03T09:15:02.000001Z]: %s\n",
		"after a crash":             "\x00\x00\x00[  812.000001] %s\r\n",
		"from a web page":           "[\u00a0812.000001]\u00a0%s\n",
		"no last line break":        "[  812.000001] %s",
	}
}

func TestEachFormOfLine(t *testing.T) {
	for name, form := range kernelForms() {
		if got := events(parse(fmt.Sprintf(form, offBus))); !slices.Equal(got, []Event{{Address: "0000:3b:00.0", Code: 79}}) {
			t.Errorf("%s: got %v", name, got)
		}
		quoting := "NVRM: Xid (PCI:0000:af:00): 13, pid=7, name=" + offBus + ", Graphics Exception"
		if got := events(parse(fmt.Sprintf(form, quoting))); !slices.Equal(got, []Event{{Address: "0000:af:00.0", Code: 13}}) {
			t.Errorf("%s, with a process named like a message: got %v", name, got)
		}
	}
}

func TestAControlCharacterInAProcessNameHidesNoXid(t *testing.T) {
	message := strings.ReplaceAll(fmt.Sprintf("%d", []byte("NVRM: Xid (PCI:0000:3b:00): 48, pid=7, name=a\x01b, DBE")), " ", ",")
	for _, form := range []string{`{"MESSAGE":%s,"_TRANSPORT":"kernel"}`, "{\n\t\"MESSAGE\" : %s,\n}\n"} {
		if got := events(parse(fmt.Sprintf(form, message))); !slices.Equal(got, []Event{{Address: "0000:3b:00.0", Code: 48}}) {
			t.Errorf("%q: got %v", form, got)
		}
	}
}

func TestMessages(t *testing.T) {
	const gpu = "0000:3b:00.0"
	for _, c := range []struct {
		message string
		want    Event
		action  Action
	}{
		{"NVRM: Xid (0000:3B:00): 48, An uncorrectable double bit error", Event{Address: gpu, Code: 48}, Reset},
		{"NVRM: Xid (PCI:0000:3b:00 GPU-I:05 GPU-CI:01): 94, pid=7, name=train, Contained", Event{Address: gpu, Code: 94}, RestartApplication},
		{"NVRM: Xid (PCI:10000:3b:00): 31, Ch 00000008", Event{Address: "10000:3b:00.0", Code: 31}, RestartApplication},
		{"NVRM: Xid (PCI:0000:3b:00): 999, from a later driver", Event{Address: gpu, Code: 999}, Nothing},
		{"NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.", Event{Address: gpu, Code: 79}, Reboot},
		{"NVRM: GPU at 0000:3b:00.0 has fallen off the bus.", Event{Address: gpu, Code: 79}, Reboot},
		{"NVRM: The NVIDIA GPU 0000:3b:00.0\n    NVRM: (PCI ID: 10de:2330) installed in this system has\n    NVRM: fallen off the bus and is not responding to commands.", Event{Address: gpu, Code: 79}, Reboot},
		{`4,9,1,-;NVRM: The NVIDIA GPU 0000:3b:00.0\x0aNVRM: (PCI ID: 10de:2330) installed in this system has\x0aNVRM: fallen off the bus and is not responding to commands.`, Event{Address: gpu, Code: 79}, Reboot},
		{"NVRM: Xid (PCI:0000:3b:00): 149, NETIR_LINK_EVT  Fatal   XC0 i0 Link 04", Event{Address: gpu, Code: 149, Fatal: true}, Reset},
		{"NVRM: Xid (PCI:0000:3b:00): 145, pid=7, name=a Fatal b, RLW_RXPIPE Nonfatal XC0 i0 Link 04", Event{Address: gpu, Code: 145}, Nothing},
		{"NVRM: Xid (PCI:0000:3b:00): 145, pid=7, name=a, Fatal\n   , RLW_RXPIPE Nonfatal XC0 i0 Link 04", Event{Address: gpu, Code: 145}, Nothing},
		{"NVRM: Xid (PCI:0000:3b:00): 154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)", Event{Address: gpu, Code: 154, Recovery: 2}, Reboot},
		{"NVRM: Xid (PCI:0000:3b:00): 154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)", Event{Address: gpu, Code: 154}, Nothing},
		{"nvidia-nvswitch1: SXid (PCI:0000:07:00.0): 20034, Fatal, Link 12 LTSSM Fault Up\nnvidia-nvswitch1: SXid (PCI:0000:07:00.0): 20034, Severity 1 Engine instance 12",
			Event{Address: "0000:07:00.0", Switch: true, Code: 20034, Fatal: true}, Reset},
		{"nvidia-nvswitch1: SXid (PCI:0000:07:00.0): 22013, Non-fatal, Link 2 Minion Link DLREQ interrupt", Event{Address: "0000:07:00.0", Switch: true, Code: 22013}, Nothing},
	} {
		got := events(parse(c.message))
		if action, _ := c.want.Explain(); !slices.Equal(got, []Event{c.want}) || action != c.action {
			t.Errorf("%s: got %v and the action %d, want %v and %d", c.message, got, action, c.want, c.action)
		}
	}
}

func TestOnlyTheKernelsOwnReportsCount(t *testing.T) {
	for _, form := range []string{
		"[  812.000001] Out of memory: Killed process 7 (%s)",
		"[  812.000001] audit: comm=\"x\n               %s\"",
		`6,1520,812000001,-;audit: comm=x\x0a%s`,
		"12,1520,812000001,-;%s",
		"<12>[  812.000001] %s",
		"user  :warn  : [  812.000001] %s",
		"Mar 03 09:15:02 gpu-7 train[7]: %s",
		"Mar 03 09:15:02 gpu-7 kernel[7]: %s",
		"Mar 03 09:15:02 gpu-7 train[7]: kernel: %s",
		"Mar 03 09:15:02 gpu-7 kernel: train[7]: [1.0] %s",
		`{"MESSAGE":%q,"_TRANSPORT":"syslog"}`,
		"192.0.2.7: user: warning: [2026-03-03T09:15:02.000001Z]: %s",
		"MESSAGE=%s\n_TRANSPORT=stdout\n",
		"{\n\"pri\": 12,\n\"msg\": %q\n}",
	} {
		if log := parse(fmt.Sprintf(form, offBus)); len(log.Records) > 0 || log.PassedOver != 1 {
			t.Errorf("%q: got %+v", form, log)
		}
	}
	if log := parse("[1.0] NVRM: Xid (PCI:0000:3b:00): 46"); len(log.Records) > 0 {
		t.Errorf("a number that may be cut short gave %+v", log)
	}
}

func TestAFloodHidesNoFailure(t *testing.T) {
	var log strings.Builder
	for code := range 3 * maxEvents {
		fmt.Fprintf(&log, "NVRM: Xid (PCI:0000:3b:00): %d, x\n", 1000+code)
	}
	got := events(parse(log.String() + strings.Repeat("x", 3*maxLine) + "\n" + offBus))
	if len(got) != maxEvents+1 || got[maxEvents].Code != 79 {
		t.Errorf("got %d events, the last of them %v", len(got), got[len(got)-1])
	}
}

func FuzzLog(f *testing.F) {
	for _, form := range kernelForms() {
		f.Add(fmt.Sprintf(form, offBus), uint(20))
	}
	f.Fuzz(func(t *testing.T, log string, cut uint) {
		// Looking at a log that is half written must not change what it comes to.
		p, half := newParser(), cut%uint(len(log)+1)
		_, _ = p.Write([]byte(log[:half]))
		p.log()
		_, _ = p.Write([]byte(log[half:]))
		if whole := parse(log); !reflect.DeepEqual(p.log(), whole) {
			t.Errorf("in two pieces %+v, in one %+v", p.log(), whole)
		}
	})
}
