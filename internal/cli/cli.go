// Package cli is the command line: one file per command.
package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/nodeslice/nodeslice/internal/input/config"
	"github.com/nodeslice/nodeslice/internal/text"
)

// errNo ends a command that has printed its answer, and the answer is no.
var errNo = errors.New("the answer is no")

// app is what all commands share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	configFile string
	config     config.Config
	noted      map[string]bool
}

// Main runs a command line, whose first word is the program, and returns the
// exit status: 0 for success, 1 if the answer is no, 2 for any error.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, config: config.Default(), noted: map[string]bool{}}
	root := a.rootCommand()
	root.SetArgs(asKubectlPlugin(root, args[0], arguments(args)))
	switch err := root.Execute(); {
	case err == nil:
		return 0
	case errors.Is(err, errNo):
		return 1
	default:
		a.notef("%v", err)
		return 2
	}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "nodeslice",
		Short:         "Probe a machine and describe it as a NodeFeature and as ResourceSlices",
		Version:       versionLine(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) (err error) {
			if a.configFile != "" {
				a.config, err = config.Load(a.configFile)
			}
			return err
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVar(&a.configFile, "config", "", "configuration `file`")
	root.AddCommand(
		a.probeCommand(),
		a.snapshotCommand(),
		a.diffCommand(),
		a.versionCommand(),
		a.translateCommand(),
		a.publishCommand(),
		a.unpublishCommand(),
		a.runCommand(),
		a.healthCommand(),
		a.ruleCommand(),
		a.claimCommand(),
		a.explainCommand(),
	)
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if !cmd.Runnable() {
			// cobra would take a misspelt subcommand for a success.
			cmd.Args, cmd.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
	return root
}

// commandGroup returns a command that only holds others.
func commandGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	cmd.AddCommand(commands...)
	return cmd
}

// notef writes one line to standard error. Its arguments may come from hardware
// or a file, so they cannot add lines or terminal escapes.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintln(a.stderr, "nodeslice:", text.Printable(fmt.Sprintf(format, args...)))
}

// notes writes the notes that this run has not written before.
func (a *app) notes(notes []string) {
	for _, note := range notes {
		if !a.noted[note] {
			a.noted[note] = true
			a.notef("%s", note)
		}
	}
}
