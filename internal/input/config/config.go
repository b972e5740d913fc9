// Package config defines the one configuration file that serves every command.
package config

import "cmp"

// Version is the only version of the file so far.
const Version = 1

// Config is the whole file. A key that is left out keeps its default.
type Config struct {
	Version int     `json:"version"`
	Probe   Probe   `json:"probe"`
	Check   Check   `json:"check"`
	Mapping Mapping `json:"mapping"`
	Claims  Claims  `json:"claims"`
	Agent   Agent   `json:"agent"`
}

// Default returns the configuration in force without a file.
func Default() Config {
	return Config{Version: Version, Agent: defaultAgent()}
}

func (c Config) validate() error {
	return cmp.Or(c.Probe.validate(), c.Check.validate(), c.Mapping.validate(), c.Claims.validate(), c.Agent.validate())
}
