package config

import (
	"fmt"
	"regexp"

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
	// An address without its domain, as lspci prints it, or a device's name in a slice.
	short := regexp.MustCompile(`^([0-9a-fA-F]{2}:[0-9a-fA-F]{2}\.\d|[a-z]+-[0-9a-f]{4,}-[0-9a-f]{2}-[0-9a-f]{2}-\d)$`)
	for i, rule := range c.Ignore {
		if rule == (Ignore{}) {
			return fmt.Errorf("check.ignore[%d]: name a check, a device or both", i)
		}
		if short.MatchString(rule.Device) {
			return fmt.Errorf("check.ignore[%d]: no finding names a device as %q: write its whole PCI address, such as 0000:3b:00.0", i, rule.Device)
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
