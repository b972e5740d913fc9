package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/nodeslice/nodeslice/internal/cli/shell"
	"github.com/nodeslice/nodeslice/internal/input/inventory"
	"github.com/nodeslice/nodeslice/internal/input/manifest"
	"github.com/nodeslice/nodeslice/internal/parallel"
	"github.com/nodeslice/nodeslice/internal/translate"
	"github.com/nodeslice/nodeslice/internal/translate/sliceapi"
)

// translated is one node's output. Its objects are encoded by the core that made them.
type translated struct {
	objects [][]byte
	notes   []string
	err     error
}

func (t *translated) add(format string, object any) {
	if t.err != nil {
		return
	}
	var encoded []byte
	if format == "json" {
		encoded, t.err = manifest.MarshalJSON(object)
	} else {
		var out bytes.Buffer
		t.err = manifest.Write(&out, format, object)
		encoded = out.Bytes()
	}
	t.objects = append(t.objects, encoded)
}

// objectPrinter prints encoded objects as YAML documents or as a JSON List.
type objectPrinter struct {
	list      *manifest.ListWriter // nil for YAML
	out       *bufio.Writer
	separator string
}

func (a *app) newObjectPrinter(format string) *objectPrinter {
	if format == "json" {
		return &objectPrinter{list: manifest.NewListWriter(a.Stdout, format)}
	}
	return &objectPrinter{out: bufio.NewWriter(a.Stdout)}
}

func (p *objectPrinter) print(objects [][]byte) (err error) {
	for i := 0; err == nil && i < len(objects); i++ {
		if p.list != nil {
			err = p.list.Add(json.RawMessage(objects[i]))
		} else {
			_, err = fmt.Fprintf(p.out, "%s%s", p.separator, objects[i])
			p.separator = "---\n"
		}
	}
	return err
}

func (p *objectPrinter) close() error {
	if p.list != nil {
		return p.list.Close()
	}
	return p.out.Flush()
}

// translateNodes translates on every core, and hands out each node's objects in order.
func (a *app) translateNodes(ctx context.Context, nodes []string, work func(node string) translated, use func([][]byte) error) error {
	defer a.EndProgress()
	done, quiet := 0, shell.IsTerminal(a.Stdout) // there the output shows the progress
	return parallel.Each(ctx, slices.Values(nodes), work, func(t translated) error {
		if done++; !quiet {
			a.Progress("nodes translated", done, len(nodes))
		}
		a.Notes(t.notes)
		if t.err != nil {
			return t.err
		}
		return use(t.objects)
	})
}

// writeSlices prints as it goes, since nothing but the output can fail.
func (a *app) writeSlices(ctx context.Context, inv *inventory.Inventory, translator *translate.Translator, version, format string) error {
	work := func(node string) (t translated) {
		var all []resourcev1.ResourceSlice
		all, t.notes = slicesOfNode(inv, node, translator, version)
		for _, slice := range all {
			object, lost := sliceapi.Encode(slice, version)
			if len(lost) > 0 {
				t.notes = append(t.notes, fmt.Sprintf("%s: %s cannot hold %s", slice.Name, version, strings.Join(lost, ", ")))
			}
			t.add(format, object)
		}
		return t
	}
	nodes := inv.Nodes()
	if inv.HasSlices() {
		nodes = append(nodes, "") // the slices that are bound to no one node
	}
	out := a.newObjectPrinter(format)
	if err := a.translateNodes(ctx, nodes, work, out.print); err != nil {
		return err
	}
	return out.close()
}

// slicesOfNode returns the translation of a node's features, and its other slices.
func slicesOfNode(inv *inventory.Inventory, node string, translator *translate.Translator, version string) (all []resourcev1.ResourceSlice, notes []string) {
	if !inv.HasFeatures(node) {
		return inv.Slices(node), nil
	}
	spec := inv.Spec(node)
	devices := translator.Devices(spec.Features)
	pool := translator.Pool(node, spec, devices, sliceapi.AbilitiesOf(version))
	all, notes = pool.Slices, append(emptyPoolNotes(node, devices), pool.Notes...)
	for _, slice := range inv.Slices(node) {
		if slice.Spec.Driver == translator.Driver() && slice.Spec.Pool.Name == node {
			notes = append(notes, "the input's slices of driver "+translator.Driver()+" are replaced by those of its NodeFeatures")
		} else {
			all = append(all, slice)
		}
	}
	return all, notes
}

// writeFeatures prints nothing until every pool has proved whole.
func (a *app) writeFeatures(ctx context.Context, inv *inventory.Inventory, namespace, format string) error {
	for _, slice := range inv.Slices("") {
		a.Notef("%s is passed over: it has no nodeName", slice.Name)
	}
	work := func(node string) translated {
		spec, notes, err := translate.Back(inv.Slices(node))
		if err != nil {
			return translated{err: fmt.Errorf("node %s: %w", node, err)}
		}
		// The slices may be a translation of these features, so merging would double them.
		inventory.Overlay(&spec, inv.Spec(node))
		t := translated{notes: notes}
		t.add(format, inventory.NodeFeature(node, namespace, spec))
		return t
	}
	var all [][]byte
	err := a.translateNodes(ctx, inv.Nodes(), work, func(objects [][]byte) error {
		all = append(all, objects...)
		return nil
	})
	if err != nil {
		return err
	}
	out := a.newObjectPrinter(format)
	if err := out.print(all); err != nil {
		return err
	}
	return out.close()
}
