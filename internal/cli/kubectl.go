package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"
)

// asKubectlPlugin adapts the root command and its arguments to the program's name.
// kubectl runs a link named kubectl-nodeslice as its plugin, and one named
// kubectl_complete-nodeslice to complete the plugin's command line.
func asKubectlPlugin(root *cobra.Command, program string, args []string) []string {
	switch filepath.Base(program) {
	case "kubectl-nodeslice":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl nodeslice"}
	case "kubectl_complete-nodeslice":
		return append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	return args
}
