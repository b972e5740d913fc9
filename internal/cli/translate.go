package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/nodeslice/nodeslice/internal/cli/shell"
	"github.com/nodeslice/nodeslice/internal/cluster/publish"
	"github.com/nodeslice/nodeslice/internal/input/inventory"
	"github.com/nodeslice/nodeslice/internal/input/manifest"
	"github.com/nodeslice/nodeslice/internal/translate"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

type translateFlags struct {
	in                     shell.InputFlags
	mapping                mappingFlags
	to, apiVersion, output string
}

func (a *app) translateCommand() *cobra.Command {
	flags := translateFlags{output: "yaml"}
	cmd := &cobra.Command{
		Use:   "translate [MACHINE...]",
		Short: "Turn NodeFeatures into ResourceSlices, and back",
		Long: `Turn NodeFeatures into ResourceSlices, one pool for each node, and back.

Without --to, NodeFeatures become slices and slices become NodeFeatures. Slices with
--api-version are converted to that version. Without a MACHINE or --cluster, the input
is standard input.

` + shell.MachineHelp,
		Example: `  nodeslice probe -o yaml | nodeslice translate
  nodeslice translate --cluster --api-version v1beta1
  kubectl get resourceslices -o yaml | nodeslice translate --to nodefeature`,
		RunE: func(cmd *cobra.Command, args []string) error {
			// Scripts rely on -f to print all nodes or none.
			flags.in.Args, flags.in.Strict = args, len(args) == 0
			return a.translate(cmd.Context(), flags)
		},
	}
	a.MachineFlags(cmd, &flags.in)
	flags.mapping.register(cmd)
	shell.ChoiceFlag(cmd, &flags.to, "to", "", "the kind to write", publish.ResourceSlice, publish.NodeFeature)
	shell.ChoiceFlag(cmd, &flags.apiVersion, "api-version", "", "the slices' version (default v1)", sliceapi.Versions()...)
	shell.ChoiceFlag(cmd, &flags.output, "output", "o", "format", "yaml", "json")
	return cmd
}

func (a *app) translate(ctx context.Context, flags translateFlags) error {
	back := flags.to == publish.NodeFeature
	if back && flags.apiVersion != "" {
		return errors.New("--api-version is the version of slices to write, so it does not go with --to nodefeature")
	}
	translator, err := a.translator(flags.mapping, nil)
	if err != nil {
		return err
	}
	if in := &flags.in; len(in.Args)+len(in.Files) == 0 && in.Root == "" && !in.Cluster {
		if shell.IsTerminal(a.Stdin) {
			return errors.New("no input: name a file or a capture, give --cluster, or pipe in nodeslice probe -o yaml")
		}
		in.Files = []string{"-"}
	}
	flags.in.ClusterSlices, flags.in.NoClusterFeatures = back, back
	inv, err := a.Load(ctx, flags.in)
	if err != nil {
		return err
	}
	if len(inv.Nodes()) == 0 && !inv.HasSlices() {
		a.Notef("the cluster has nothing to translate")
	}

	out := manifest.NewListWriter(a.Stdout, flags.output)
	if back || flags.to == "" && flags.apiVersion == "" && len(inv.FeatureNodes()) == 0 {
		err = a.writeFeatures(out, inv, shell.Namespace(flags.in.Namespace))
	} else {
		err = a.writeSlices(out, inv, translator, cmp.Or(flags.apiVersion, sliceapi.V1))
	}
	if err != nil {
		return err
	}
	return out.Close()
}

// writeSlices prints as it goes, since nothing but the output can fail.
func (a *app) writeSlices(out *manifest.ListWriter, inv *inventory.Inventory, translator *translate.Translator, version string) error {
	for _, node := range append(inv.Nodes(), "") {
		var all []resourcev1.ResourceSlice
		if inv.HasFeatures(node) {
			spec := inv.Spec(node)
			devices := translator.Devices(spec.Features)
			a.noteEmptyPool(node, devices)
			pool := translator.Pool(node, spec, devices, sliceapi.AbilitiesOf(version))
			all = pool.Slices
			a.Notes(pool.Notes)
		}
		for _, slice := range inv.Slices(node) {
			if inv.HasFeatures(node) && slice.Spec.Driver == translator.Driver() && slice.Spec.Pool.Name == node {
				a.Notes([]string{"the input's slices of driver " + translator.Driver() + " are replaced by those of its NodeFeatures"})
			} else {
				all = append(all, slice)
			}
		}
		for _, slice := range all {
			object, lost := sliceapi.Encode(slice, version)
			if len(lost) > 0 {
				a.Notef("%s: %s cannot hold %s", slice.Name, version, strings.Join(lost, ", "))
			}
			if err := out.Add(object); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeFeatures prints nothing until every pool has proved whole.
func (a *app) writeFeatures(out *manifest.ListWriter, inv *inventory.Inventory, namespace string) error {
	for _, slice := range inv.Slices("") {
		a.Notef("%s is passed over: it has no nodeName", slice.Name)
	}
	var objects []json.RawMessage
	for _, node := range inv.Nodes() {
		spec, notes, err := translate.Back(inv.Slices(node))
		if err != nil {
			return fmt.Errorf("node %s: %w", node, err)
		}
		a.Notes(notes)
		// Replace, not merge: the slices may well be a translation of these.
		inventory.Overlay(&spec, inv.Spec(node))
		object, err := manifest.MarshalJSON(inventory.NodeFeature(node, namespace, spec))
		if err != nil {
			return err
		}
		objects = append(objects, object)
	}
	for _, object := range objects {
		if err := out.Add(object); err != nil {
			return err
		}
	}
	return nil
}
