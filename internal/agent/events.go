package agent

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodeslice/nodeslice/internal/agent/health"
	"github.com/nodeslice/nodeslice/internal/machine/check"
	"github.com/nodeslice/nodeslice/internal/schema"
)

const (
	normal  = corev1.EventTypeNormal
	warning = corev1.EventTypeWarning

	// maxEvents is how many of the latest events a snapshot holds.
	maxEvents = 64
)

// Event is a change in a device's life.
type Event struct {
	// Number counts from 1, so that an output can tell which events are new to it.
	Number int
	Time   time.Time
	// Type and Reason are those of a Kubernetes Event.
	Type, Reason, Message string
}

// announce logs an event, and adds it to the next snapshots. A standby sees the same
// changes as the leader, and does not repeat them.
func (a *Agent) announce(eventType, reason, format string, args ...any) {
	if !a.leading {
		return
	}
	event := Event{Number: 1, Time: time.Now(), Type: eventType, Reason: reason, Message: fmt.Sprintf(format, args...)}
	if eventType == warning {
		a.log.Warn(event.Message, "reason", reason)
	} else {
		a.log.Info(event.Message, "reason", reason)
	}
	if len(a.events) > 0 {
		event.Number = a.events[len(a.events)-1].Number + 1
	}
	a.events = append(a.events, event)
	a.events = a.events[max(0, len(a.events)-maxEvents):]
}

func (a *Agent) announceHealth(c health.Change) {
	switch c.To.Health {
	case schema.HealthFailed:
		a.announce(warning, "DeviceFailed", "Device %s has failed: %s", c.Device, c.To.Reason)
	case schema.HealthDegraded:
		a.announce(warning, "DeviceDegraded", "Device %s is degraded: %s", c.Device, c.To.Reason)
	default:
		a.announce(normal, "DeviceRecovered", "Device %s has recovered from %s", c.Device, c.From.Reason)
	}
}

// announceFindings tells of the faults that change no device's health, such as a
// missing device or a bad DIMM.
func (a *Agent) announceFindings(before, after []check.Finding) {
	faults := func(findings []check.Finding) []schema.Finding {
		return check.Published(slices.DeleteFunc(findings, func(f check.Finding) bool { return f.Severity == schema.Note || len(f.Affects) > 0 }))
	}
	was, is := faults(before), faults(after)
	for _, f := range is {
		if !slices.Contains(was, f) {
			a.announce(warning, "FaultFound", "%s (%s): %s", f.Check, f.Device, f.Message)
		}
	}
	for _, f := range was {
		if !slices.ContainsFunc(is, func(now schema.Finding) bool { return now.Check == f.Check && now.Device == f.Device }) {
			a.announce(normal, "FaultEnded", "%s (%s) has ended", f.Check, f.Device)
		}
	}
}
