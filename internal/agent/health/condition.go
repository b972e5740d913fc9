package health

import (
	"slices"
	"time"

	"github.com/nodeslice/nodeslice/internal/machine/check"
)

// Conditions holds the conditions that are being debounced or that count, by conditionKey.
type Conditions map[string]*Condition

// Condition is a finding that lasts for as long as probes show it.
type Condition struct {
	Finding check.Finding `json:"finding"`
	// Active is set once it has been shown for the debounce time, and until it has been
	// over for as long.
	Active bool `json:"active,omitempty"`
	// One of these two is set: it is either shown or over.
	ShownSince time.Time `json:"shownSince,omitzero"`
	OverSince  time.Time `json:"overSince,omitzero"`
}

// conditionKey includes the severity, so that a change of it is debounced too.
func conditionKey(f check.Finding) string { return f.Key() + " " + string(f.Severity) }

// observe takes what one probe showed. What a gap hides is taken to be as it was.
// atOnce names the findings that need not wait.
func (cs Conditions) observe(shown []check.Finding, gaps []check.Gap, atOnce func(check.Finding) bool, now time.Time, debounce time.Duration) {
	var before []Condition
	for _, c := range cs {
		if !c.ShownSince.IsZero() {
			before = append(before, *c)
		}
	}
	seen := map[string]bool{}
	for _, f := range shown {
		key := conditionKey(f)
		if seen[key] {
			continue
		}
		if seen[key] = true; cs[key] == nil {
			cs[key] = &Condition{}
		}
		c := cs[key]
		if c.ShownSince.IsZero() {
			c.ShownSince, c.OverSince = now, time.Time{}
			c.continueFrom(before, f)
		}
		c.Finding, c.Active = f, c.Active || atOnce(f)
	}
	for key, c := range cs {
		// What was shown only for a moment goes on counting only if a hang hides it.
		hidden := !seen[key] && slices.ContainsFunc(gaps, func(g check.Gap) bool { return g.Covers(c.Finding) && (c.Active || g.IsHang()) })
		if !seen[key] && !hidden && c.OverSince.IsZero() {
			c.ShownSince, c.OverSince = time.Time{}, now
		}
		if c.OverSince.IsZero() {
			c.Active = c.Active || now.Sub(c.ShownSince) >= debounce
		} else if !c.Active || now.Sub(c.OverSince) >= debounce {
			delete(cs, key)
		}
	}
}

// continueFrom credits a new finding with the time for which its devices have already
// been as bad. Otherwise a device could outrun the debounce by changing its symptoms.
func (c *Condition) continueFrom(before []Condition, f check.Finding) {
	for _, earlier := range before {
		e := earlier.Finding
		sameDevices := len(f.Affects) > 0 && !slices.ContainsFunc(f.Affects, func(key string) bool { return !slices.Contains(e.Affects, key) })
		if !sameDevices || e.Severity.Rank() < f.Severity.Rank() {
			continue
		}
		if c.Active = c.Active || earlier.Active; earlier.ShownSince.Before(c.ShownSince) {
			c.ShownSince = earlier.ShownSince
		}
	}
}

// deadline is when the condition changes if probes go on showing the same, or zero.
func (c *Condition) deadline(debounce time.Duration) time.Time {
	switch {
	case !c.OverSince.IsZero():
		return c.OverSince.Add(debounce)
	case !c.Active:
		return c.ShownSince.Add(debounce)
	}
	return time.Time{}
}
