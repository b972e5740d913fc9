// Package state is what the agent keeps on disk, so that a restart changes
// nothing that it publishes.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/agent/health"
	"github.com/nodeslice/nodeslice/internal/agent/yield"
	"github.com/nodeslice/nodeslice/internal/host/gentle"
	"github.com/nodeslice/nodeslice/internal/schema"
)

const (
	// Version is the version of the file. Fields may be added without raising it.
	Version = 1
	// DefaultDir holds the file unless told otherwise.
	DefaultDir = "/var/lib/nodeslice"

	fileName = "state.json"
)

// State is the content of the file.
type State struct {
	Version int `json:"version"`
	// BootID is the boot that Sources and the Tracker belong to.
	BootID  string            `json:"bootID"`
	Sources map[string]Source `json:"sources"`
	health.Tracker
	// Silenced has the Tracker's findings that check.ignore silences.
	Silenced []schema.Finding `json:"silenced,omitempty"`
	// Remembered is what devices said while they were awake.
	Remembered gentle.Memory `json:"remembered,omitzero"`
	Yields     yield.Yields  `json:"yields"`
	// VFParents holds the address of each VF's physical function, also after both have gone.
	VFParents map[string]string `json:"vfParents,omitempty"`
}

// Source is the last good result of one source.
type Source struct {
	Features nfd.Features `json:"features"`
	// FailingSince is set while the source fails or hangs.
	FailingSince time.Time `json:"failingSince,omitzero"`
}

// New returns the state of an agent that has never run.
func New() *State {
	return &State{Version: Version, Sources: map[string]Source{}, Tracker: health.NewTracker(), Yields: yield.Yields{}}
}

// EnterBoot drops what a reboot makes void. Yields stay, as the claims on other
// drivers' devices do. An unknown boot id counts as the same boot.
func (s *State) EnterBoot(id string) {
	if id == "" || id == s.BootID {
		return
	}
	if s.BootID != "" {
		clear(s.Sources)
		s.Reboot()
		s.Remembered.Files, s.VFParents = nil, nil
	}
	s.BootID = id
}

// Read reads the file in dir.
func Read(dir string) (*State, error) {
	path := filepath.Join(dir, fileName)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func decode(data []byte) (*State, error) {
	// Another version may give the other fields other types.
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, err
	}
	if head.Version != Version {
		return nil, fmt.Errorf("the state has version %d, and this nodeslice reads version %d", head.Version, Version)
	}
	s := New()
	if err := json.Unmarshal(data, s); err != nil {
		return nil, err
	}
	if s.Sources == nil || s.Yields == nil {
		return nil, errors.New("sources or yields is null")
	}
	if err := s.Validate(); err != nil {
		return nil, err
	}
	return s, nil
}
