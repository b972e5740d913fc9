package config

import (
	"fmt"
	"os"

	"github.com/nodeslice/nodeslice/internal/input/manifest"
)

// Load reads a configuration file strictly: an unknown key is an error.
func Load(path string) (Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return Config{}, fmt.Errorf("--config: %w", err)
	}
	defer file.Close()

	config := Default()
	config.Version = 0
	err = manifest.ReadStream(path, file, func(doc *manifest.Document) error {
		if doc.Index > 1 {
			return doc.Errorf("a configuration file has one document")
		}
		// First, because a newer version's keys would be unknown.
		if version := manifest.Field(doc.Node, "version"); version == nil {
			return doc.Errorf("no version; add the line \"version: %d\"", Version)
		} else if version.Value != fmt.Sprint(Version) {
			return doc.Errorf("unknown version %q; this nodeslice reads version %d", version.Value, Version)
		}
		return doc.Decode(&config)
	})
	if err != nil {
		return Config{}, err
	}
	if config.Version == 0 {
		return Config{}, fmt.Errorf("%s: empty; a configuration has at least the line \"version: %d\"", path, Version)
	}
	if err := config.validate(); err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	config.Probe.Parts = config.Claims.PartKinds()
	return config, nil
}
