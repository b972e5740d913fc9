package cli_test

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodeslice/nodeslice/internal/cli"
	"github.com/nodeslice/nodeslice/internal/cli/local"
	"github.com/nodeslice/nodeslice/internal/testing/machinetest"
)

type result struct {
	Status         int
	Stdout, Stderr string
}

// runBoth runs a command line with nodeslice, and with nodeslice-probe.
func runBoth(args ...string) (full, small result) {
	run := func(main func([]string, io.Reader, io.Writer, io.Writer) int) result {
		var stdout, stderr strings.Builder
		status := main(append([]string{"program"}, args...), strings.NewReader(""), &stdout, &stderr)
		return result{status, stdout.String(), stderr.String()}
	}
	return run(cli.Main), run(local.Main)
}

func TestBothProgramsPrintTheSame(t *testing.T) {
	gpu, amd := machinetest.Dir(t, "gpu-server"), machinetest.Dir(t, "amd-server")
	commands := [][]string{
		{"version"},
		{"check", gpu, amd},
		{"check", amd, "-o", "json"},
		{"check", amd, "-o", "prometheus"},
		{"check", "new", gpu},
		{"diff", gpu, amd},
		{"snapshot", "--root", gpu},
	}
	for _, format := range []string{"table", "tree", "yaml", "json", "matrix", "svg", "features.d", "labels"} {
		commands = append(commands, []string{"probe", gpu, "--all", "--node-name", "node-a", "-o", format})
	}
	for _, args := range commands {
		full, small := runBoth(args...)
		if full.Status == 2 || full.Stdout == "" {
			t.Errorf("%v has no answer: %s", args, full.Stderr)
		}
		if diff := cmp.Diff(full, small); diff != "" {
			t.Errorf("%v (-nodeslice +nodeslice-probe):\n%s", args, diff)
		}
	}
}

func TestBothProgramsHaveTheSameFlags(t *testing.T) {
	flagLine := regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`)
	flagsIn := func(help result) (flags []string) {
		for _, match := range flagLine.FindAllStringSubmatch(help.Stdout, -1) {
			flags = append(flags, match[1])
		}
		return flags
	}
	needsCluster := func(flag string) bool {
		return slices.Contains([]string{"--cluster", "--selector", "--kubeconfig", "--context"}, flag)
	}
	for _, command := range []string{"probe", "check", "check new", "snapshot", "diff"} {
		full, small := runBoth(append(strings.Fields(command), "--help")...)
		want, got := slices.DeleteFunc(flagsIn(full), needsCluster), flagsIn(small)
		if len(got) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: nodeslice-probe has %v, want %v", command, got, want)
		}
	}
}
