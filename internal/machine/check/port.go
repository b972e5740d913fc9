package check

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/network"
	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// A link flaps if it was lost flapsWhenNew times while the agent watched. One look
// cannot tell over how long the losses were spread, so it takes flapsInAll.
const (
	flapsWhenNew = 3
	flapsInAll   = 10
)

// port is an RDMA port of a function.
type port struct {
	reading.Port
	of *reading.Function
}

func (p port) hasLink() bool { return p.State != network.PortDown }

// key names the port in ExpectedUp.
func (p port) key() string { return p.of.Address + " " + p.part() }

// ForgetPorts takes a function's ports out of an ExpectedUp.
func ForgetPorts(expectedUp map[string]bool, address string) {
	maps.DeleteFunc(expectedUp, func(key string, _ bool) bool { return strings.HasPrefix(key, address+" ") })
}

func (p port) part() string { return fmt.Sprint("port ", p.Number) }

func (m *machine) aboutPort(p port, check string, severity schema.Severity, format string, args ...any) Finding {
	found := m.about(p.of, check, severity, "Port "+strconv.FormatInt(p.Number, 10)+" of %s "+format, args...)
	found.Part = p.part()
	return found
}

// checkPorts judges RDMA ports. A port that is down may just lack a cable, so it is
// compared with its likes: the ports in the same place on cards of the same make.
func checkPorts(r *Report, m *machine) {
	checks := []string{schema.CheckPortDown, schema.CheckPortInactive, schema.CheckPortSlow}
	maps.Copy(r.ExpectedUp, m.ExpectedUp)
	if !m.hasBus(r, checks...) {
		return
	}
	var ports []port
	for _, f := range m.functions {
		if f.Kind == reading.KindNIC && len(f.Ports) == 0 {
			// The RDMA device goes when its driver does, or when a pod takes it.
			r.hold(f.Address, "", checks...)
		}
		for _, p := range f.Ports {
			switch p := (port{p, f}); {
			case p.State == "":
				r.hold(f.Address, "the state of the port could not be read", checks...)
			case p.SwitchedOff:
				delete(r.ExpectedUp, p.key())
			default:
				ports = append(ports, p)
			}
		}
	}
	type place struct {
		ids, function string
		port          int64
	}
	for _, likes := range groupBy(ports, func(p port) place {
		_, function, _ := strings.Cut(p.of.Address, ".")
		return place{p.of.IDs(), function, p.Number}
	}) {
		for _, p := range likes {
			m.checkState(r, p, likes)
		}
		m.checkRatesAndFlaps(r, likes)
	}
}

func (m *machine) checkState(r *Report, p port, likes []port) {
	key := p.key()
	switch {
	case p.hasLink():
		if p.State != network.PortActive && p.InfiniBand {
			r.add(m.aboutPort(p, schema.CheckPortInactive, schema.Degraded, "has a link, but no subnet manager has made it active."))
		}
	case m.ExpectedUp[key] || mostOthers(likes, port.hasLink):
		r.add(m.aboutPort(p, schema.CheckPortDown, schema.Failed, "is down."))
	default:
		return
	}
	// Also a failed port stays expected, or it would recover when its likes go down too.
	r.ExpectedUp[key] = true
}

// checkRatesAndFlaps compares only the ports of one fabric. A server's storage NICs
// often have the same chip as the others, but on another board or link layer.
func (m *machine) checkRatesAndFlaps(r *Report, likes []port) {
	type fabric struct {
		board      string
		functions  int
		infiniBand bool
	}
	for _, peers := range groupBy(likes, func(p port) fabric { return fabric{p.of.Subsystem, len(m.below[p.of.Port]), p.InfiniBand} }) {
		linked := slices.DeleteFunc(slices.Clone(peers), func(p port) bool { return p.RateMbps <= 0 })
		for _, p := range linked {
			if mostOthers(linked, func(peer port) bool { return peer.RateMbps > p.RateMbps }) {
				r.add(m.aboutPort(p, schema.CheckPortSlow, schema.Degraded, "runs at %g Gb/s, slower than its likes.", float64(p.RateMbps)/1000))
			}
		}
		for _, p := range peers {
			flaps := Total{Count: p.LinkDowned, Explained: sharedLosses(linked), Least: flapsWhenNew, WhenNew: schema.Degraded}
			severity := schema.Note
			if flaps.Count-flaps.Explained >= flapsInAll {
				severity = schema.Degraded
			}
			flaps.Finding = m.aboutPort(p, schema.CheckPortFlapping, severity, "has lost its link again and again.")
			r.count(flaps)
		}
	}
}

// sharedLosses counts the losses that all ports have had, as when their switch restarts.
func sharedLosses(ports []port) int64 {
	if len(ports) < 2 {
		return 0
	}
	return max(slices.MinFunc(ports, func(a, b port) int { return int(a.LinkDowned - b.LinkDowned) }).LinkDowned, 0)
}
