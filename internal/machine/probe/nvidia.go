package probe

import (
	"slices"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/source"
	"github.com/nodeslice/nodeslice/source/accelerator"
	"github.com/nodeslice/nodeslice/source/nvidia"
)

// nvidiaSources returns the sources that go with the accelerators in one look at a
// machine. Even those that are not asked for run, as a snapshot may hold their input.
func nvidiaSources(c config.Probe) []source.Source {
	if !listsAccelerators(c) {
		return nil
	}
	return []source.Source{&nvidia.SMI{From: c.NVIDIASMI, Identifiers: c.Identifiers}, &nvidia.KernelLog{From: c.KernelLog}}
}

// AgentSources is Sources for an agent, with the opt-in sources that follow
// nvidia-smi and the kernel's log from one probe to the next.
func AgentSources(c config.Probe) ([]source.Source, error) {
	sources, err := Sources(c)
	if err != nil || !listsAccelerators(c) {
		return sources, err
	}
	if c.NVIDIASMI != "" {
		sources = append(sources, &nvidia.SMI{From: c.NVIDIASMI, Agent: true})
	}
	if c.KernelLog != "" {
		sources = append(sources, &nvidia.KernelLog{From: c.KernelLog})
	}
	return sources, nil
}

func listsAccelerators(c config.Probe) bool {
	return len(c.Sources) == 0 || slices.Contains(c.Sources, accelerator.Source{}.Name())
}
