package config

import (
	"fmt"

	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/text"
)

// Check says what a machine is held to.
type Check struct {
	// Spec is the path of a file as `nodeslice check new` prints it.
	Spec string `json:"spec"`
	// Ignore silences known findings.
	Ignore []Ignore `json:"ignore"`
}

// Ignore names findings. What it leaves out may be anything.
type Ignore struct {
	Check string `json:"check"`
	// Device is the part as the finding names it, or its PCI ids as "vendor:device".
	Device string `json:"device"`
}

func (c Check) validate() error {
	for i, rule := range c.Ignore {
		if rule == (Ignore{}) {
			return fmt.Errorf("check.ignore[%d]: name a check, a device or both", i)
		}
		if _, ok := schema.CheckNamed(rule.Check); ok || rule.Check == "" {
			continue
		}
		hint := "docs/health.md lists them"
		if nearest := text.Nearest(rule.Check, schema.CheckNames(schema.Note)); nearest != "" {
			hint = "did you mean " + nearest + "?"
		}
		return fmt.Errorf("check.ignore[%d]: unknown check %q (%s)", i, rule.Check, hint)
	}
	return nil
}
