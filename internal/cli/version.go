package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker in `make dist`, and never at run time.
var release string

// version returns the release or else what the go command recorded: a tag, a
// pseudo-version or, in a workspace, only the commit.
func version() string {
	var module, commit, dirty string
	if info, ok := debug.ReadBuildInfo(); ok {
		if info.Main.Version != "(devel)" {
			module = info.Main.Version
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = fmt.Sprintf("-%.12s", setting.Value)
			} else if setting.Key == "vcs.modified" && setting.Value == "true" {
				dirty = "+dirty"
			}
		}
	}
	return cmp.Or(release, module, "devel"+commit+dirty)
}

func versionLine() string {
	return fmt.Sprintf("%s %s/%s %s", version(), runtime.GOOS, runtime.GOARCH, runtime.Version())
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version and platform",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.stdout, "nodeslice version", versionLine())
			return err
		},
	}
}
