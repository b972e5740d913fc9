//go:build bench

// Command ghwprobe asks ghw what `nodeslice probe --all -o json` answers, as a
// peer for the benchmark.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"

	"github.com/jaypipes/ghw"
)

func main() {
	options := []any{ghw.WithChroot(os.Args[1]), ghw.WithDisableWarnings(), ghw.WithDisableTools()}
	cpu, cpuErr := ghw.CPU(options...)
	memory, memoryErr := ghw.Memory(options...)
	topology, topologyErr := ghw.Topology(options...)
	pci, pciErr := ghw.PCI(options...)
	gpu, gpuErr := ghw.GPU(options...)
	outputErr := json.NewEncoder(os.Stdout).Encode([]any{cpu, memory, topology, pci, gpu})
	if err := errors.Join(cpuErr, memoryErr, topologyErr, pciErr, gpuErr, outputErr); err != nil {
		log.Fatal(err)
	}
}
