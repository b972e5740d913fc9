package local

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodeslice/nodeslice/internal/agent/control"
	"github.com/nodeslice/nodeslice/internal/agent/state"
	"github.com/nodeslice/nodeslice/internal/cli/shell"
	"github.com/nodeslice/nodeslice/internal/input/manifest"
	"github.com/nodeslice/nodeslice/internal/machine/check"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/text"
)

// healthRow is one device in the output of `nodeslice health`.
type healthRow struct {
	Device    string    `json:"device"`
	Kind      string    `json:"kind"`
	Health    string    `json:"health"`
	Reason    string    `json:"reason,omitempty"`
	Since     time.Time `json:"since"`
	YieldedTo string    `json:"yieldedTo,omitempty"`
}

func (a *app) healthCommand() *cobra.Command {
	var dir string
	output := "table"
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Show the health of this node's devices, as its agent sees it",
		Long: `Show the health of this node's devices, as its agent sees it, and which are left
to other drivers. Run it on the node or in the agent's pod. It exits with 1 if a
device has failed or is missing.`,
		Example: "  kubectl -n node-feature-discovery exec POD -- nodeslice health",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.showHealth(dir, output) },
	}
	cmd.PersistentFlags().StringVar(&dir, "state-dir", state.DefaultDir, "the agent's state `directory`")
	shell.ChoiceFlag(cmd, &output, "output", "o", "output `format`", "table", "yaml", "json")
	cmd.AddCommand(a.healthClearCommand(&dir))
	return cmd
}

func (a *app) showHealth(dir, output string) error {
	s, err := state.Read(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("no agent has kept its state in %s (use --state-dir)", dir)
	} else if err != nil {
		return err
	}
	rows := []healthRow{}
	for _, key := range slices.Sorted(maps.Keys(s.Devices)) {
		r := s.Devices[key]
		kind := r.Instances[0].Device().Kind()
		rows = append(rows, healthRow{key, kind, r.Status.Health, r.Status.Reason, r.Since.UTC().Truncate(time.Second), s.Yields[key].To})
	}
	// What is missing, or is no device, has no row.
	faults := check.Published(slices.DeleteFunc(s.Findings(), func(f check.Finding) bool {
		return f.Severity == schema.Note || len(f.Affects) > 0 || slices.Contains(s.Silenced, f.Finding)
	}))
	if output == "table" {
		err = a.healthTable(rows, faults)
	} else {
		err = manifest.Write(a.Stdout, output, struct {
			Devices  []healthRow      `json:"devices"`
			Findings []schema.Finding `json:"findings,omitempty"`
		}{rows, faults})
	}
	failed := slices.ContainsFunc(rows, func(r healthRow) bool { return r.Health == schema.HealthFailed }) ||
		slices.ContainsFunc(faults, func(f schema.Finding) bool { return f.Severity == schema.Failed })
	if err == nil && failed {
		return shell.ErrNo
	}
	return err
}

func (a *app) healthTable(rows []healthRow, faults []schema.Finding) error {
	w := tabwriter.NewWriter(a.Stdout, 0, 0, 2, ' ', 0)
	cell := func(s string) string { return text.Printable(cmp.Or(s, "-")) }
	fmt.Fprintln(w, "DEVICE\tKIND\tHEALTH\tREASON\tSINCE\tYIELDED TO")
	for _, r := range rows {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", cell(r.Device), cell(r.Kind), cell(r.Health), cell(r.Reason), r.Since.Format(time.RFC3339), cell(r.YieldedTo))
	}
	for _, f := range faults {
		fmt.Fprintf(w, "\n%s: %s (%s): %s\n", cell(f.Device), f.Severity, cell(f.Check), cell(f.Message))
	}
	return w.Flush()
}

func (a *app) healthClearCommand(dir *string) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "clear (DEVICE... | --all)",
		Short: "Tell the running agent that a device's failure is dealt with",
		Long: `Tell the running agent that a device's failure is dealt with. It forgets the
errors counted so far and that a port was once up, drops a vanished device at once,
and accepts its loss. A DEVICE is a PCI address, a name from a ResourceSlice, or the
part that a finding names. It exits with 1 if a device still shows its fault.`,
		Example: "  nodeslice health clear gpu-0000-3b-00-0",
		RunE: func(cmd *cobra.Command, devices []string) error {
			if all == (len(devices) > 0) {
				return errors.New("name the devices to clear, or give --all, but not both")
			}
			cleared, err := control.Clear(cmd.Context(), *dir, devices)
			if err == nil && len(cleared) == 0 {
				a.Notef("no device has failed")
			}
			for _, c := range cleared {
				outcome := cmp.Or(c.Status.String(), "forgotten")
				if c.Status.Health == schema.HealthFailed {
					outcome, err = "still "+outcome, shell.ErrNo
				}
				fmt.Fprintln(a.Stdout, text.Printable(c.Device+": "+outcome))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "clear everything that has failed or is missing")
	return cmd
}
