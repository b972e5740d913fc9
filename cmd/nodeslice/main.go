// Command nodeslice probes a machine and describes it to Kubernetes, as a
// NodeFeature and as ResourceSlices.
package main

import (
	"os"

	"github.com/nodeslice/nodeslice/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args, os.Stdin, os.Stdout, os.Stderr))
}
