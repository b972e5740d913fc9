package config

// Mapping shapes the translation to ResourceSlices.
type Mapping struct{}

func (Mapping) validate() error { return nil }
