// Command nodeslice-probe has the commands of nodeslice that need no cluster. It is
// the file to copy to a bare server, and what runs beside nfd-worker.
package main

import (
	"os"

	"github.com/nodeslice/nodeslice/internal/cli/local"
)

func main() {
	os.Exit(local.Main(os.Args, os.Stdin, os.Stdout, os.Stderr))
}
