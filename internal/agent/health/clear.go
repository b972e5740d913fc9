package health

import (
	"maps"
	"slices"
	"time"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/machine/check"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// isAbout reports whether an operator can mean the finding by a name.
func isAbout(f check.Finding, name string) bool {
	return f.Device == name || f.IsLoss() && f.IDs == name || slices.Equal(f.Affects, []string{name})
}

// StatusOf returns the status of a device, or of another part that findings name. It
// reports false if the name is neither.
func (t *Tracker) StatusOf(name string) (Status, bool) {
	if r := t.Devices[name]; r != nil {
		return r.Status, true
	}
	findings := check.Published(slices.DeleteFunc(t.Findings(), func(f check.Finding) bool { return !isAbout(f, name) }))
	switch {
	case len(findings) == 0:
		return Status{}, false
	case findings[0].Severity == schema.Note:
		return Status{Health: schema.HealthOK}, true
	}
	return Status{string(findings[0].Severity), findings[0].Check}, true
}

// Failed lists what "health clear --all" clears: the failed devices, and the other
// parts that have failed or are missing.
func (t *Tracker) Failed(cfg config.Config) []string {
	var names []string
	for key, r := range t.Devices {
		if r.Status.Health == schema.HealthFailed {
			names = append(names, key)
		}
	}
	findings, _ := check.Silence(t.Findings(), cfg.Check.Ignore)
	for _, f := range findings {
		if f.Severity == schema.Failed && !slices.ContainsFunc(f.Affects, func(key string) bool { return t.Devices[key] != nil }) {
			names = append(names, f.Device)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Clear is an operator's word that a failure is dealt with. It forgets counted errors,
// that a port was once up, and a vanished device altogether. What the last look still
// showed comes back at once.
func (t *Tracker) Clear(name string, last Look, now time.Time, cfg config.Config) {
	t.migrate(last.Bus)
	r := t.Devices[name]
	if r != nil && r.Removed {
		t.Drop(name)
	}
	for _, c := range t.Counters {
		c.clear(name)
	}
	check.ForgetPorts(t.ExpectedUp, name)
	// Losses are numbered, so accepting one changes the others.
	renewed := func(f check.Finding) bool { return isAbout(f, name) || f.IsLoss() && last.Bus != nil }
	if last.Bus != nil {
		t.Installed.accept(last.Bus, name)
	}
	maps.DeleteFunc(t.Conditions, func(_ string, c *Condition) bool { return renewed(c.Finding) })
	t.observe(last, cfg.Agent, renewed)
	t.settle(now, cfg)
}
