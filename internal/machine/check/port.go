package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/network"
	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/internal/machine/words"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// A link flaps if it was lost flapsWhenNew times while the agent watched. One look
// cannot tell over how long the losses were spread, so it takes flapsInAll.
const (
	flapsWhenNew = 3
	flapsInAll   = 10
)

// maxSharedLosses is more often than a switch restarts during one boot of a machine.
const maxSharedLosses = 50

// port is an RDMA port of a function.
type port struct {
	reading.Port
	of *reading.Function
}

func (p port) hasLink() bool { return p.State != network.PortDown }

// key names the port in ExpectedUp.
func (p port) key() string { return p.of.Address + " " + p.part() }

// ForgetPorts takes a function's ports out of an ExpectedUp.
func ForgetPorts(expectedUp map[string]int64, address string) {
	maps.DeleteFunc(expectedUp, func(key string, _ int64) bool { return strings.HasPrefix(key, address+" ") })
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
		if m.isInternal(f) {
			continue
		}
		if f.Kind == reading.KindNIC && len(f.Ports) == 0 {
			// The RDMA device goes when its driver does, or when a pod takes it.
			r.hold(f.Address, "", checks...)
		}
		for _, p := range f.Ports {
			if p.State == "" {
				r.hold(f.Address, cmp.Or(whyNotNow(f), "the state of the port could not be read"), checks...)
			} else {
				ports = append(ports, port{p, f})
			}
		}
	}
	for _, likes := range groupBy(ports, port.place) {
		for _, p := range likes {
			m.checkState(r, p, likes)
		}
		m.checkRatesAndFlaps(r, slices.DeleteFunc(likes, func(p port) bool { return p.SwitchedOff }))
	}
}

// place is the same for like ports.
type place struct {
	ids, function string
	number        int64
	infiniBand    bool
}

func (p port) place() place {
	_, function, _ := strings.Cut(p.of.Address, ".")
	return place{p.of.IDs(), function, p.Number, p.InfiniBand}
}

func (m *machine) checkState(r *Report, p port, likes []port) {
	rate, expected := m.ExpectedUp[p.key()]
	switch {
	case p.SwitchedOff:
		delete(r.ExpectedUp, p.key())
		if mostOthers(likes, port.hasLink) { // some adapters say the same of a pulled cable
			r.add(m.aboutPort(p, schema.CheckPortDown, schema.Note, "is switched off, unlike its likes."))
		}
		return
	case p.hasLink():
		if p.State != network.PortActive && p.InfiniBand {
			r.add(m.aboutPort(p, schema.CheckPortInactive, schema.Degraded, "has a link, but no subnet manager has made it active."))
		}
	case expected || mostOthers(likes, port.hasLink):
		r.add(m.aboutPort(p, schema.CheckPortDown, schema.Failed, "is down."))
	default:
		return
	}
	// Also a failed port stays expected, or it would recover when its likes go down too.
	r.ExpectedUp[p.key()] = max(rate, p.RateMbps)
}

// checkRatesAndFlaps compares only the ports of one fabric. A server's storage NICs
// often have the same chip as the others, but on another board.
func (m *machine) checkRatesAndFlaps(r *Report, likes []port) {
	type board struct {
		subsystem string
		functions int
	}
	for _, peers := range groupBy(likes, func(p port) board { return board{p.of.Subsystem, len(m.below[p.of.Port])} }) {
		linked := slices.DeleteFunc(slices.Clone(peers), func(p port) bool { return p.RateMbps <= 0 })
		for _, p := range linked {
			m.checkRate(r, p, linked)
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

func (m *machine) checkRate(r *Report, p port, peers []port) {
	faster := func(peer port) bool { return peer.RateMbps > p.RateMbps }
	if mostOthers(peers, faster) {
		// It stays slow when its peers go down, or slow down too.
		r.ExpectedUp[p.key()] = max(r.ExpectedUp[p.key()], peers[slices.IndexFunc(peers, faster)].RateMbps)
	}
	if expected := r.ExpectedUp[p.key()]; p.RateMbps < expected {
		r.add(m.aboutPort(p, schema.CheckPortSlow, schema.Degraded, "runs at %s, and should at %s.", words.Speed(p.RateMbps), words.Speed(expected)))
	} else if slices.ContainsFunc(peers, faster) {
		r.add(m.aboutPort(p, schema.CheckPortSlow, schema.Note, "runs at %s, slower than some of its likes.", words.Speed(p.RateMbps)))
	}
}

// sharedLosses counts the losses that most ports have had, as when their switch restarts.
func sharedLosses(ports []port) int64 {
	if len(ports) < 2 {
		return 0
	}
	sorted := slices.SortedFunc(slices.Values(ports), func(a, b port) int { return cmp.Compare(a.LinkDowned, b.LinkDowned) })
	return min(max(sorted[(len(sorted)-1)/2].LinkDowned, 0), maxSharedLosses)
}
