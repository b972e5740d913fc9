package report_test

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/fleet"
	"github.com/nodeslice/nodeslice/internal/fleet/report"
	"github.com/nodeslice/nodeslice/internal/machine/check"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/testing/featuretest"
	"github.com/nodeslice/nodeslice/internal/testing/machinetest"
	"github.com/nodeslice/nodeslice/internal/testing/spectest"
)

// The page's tables and its looks are tested in a browser, in test/browser.

func add(r *report.Report, name string, spec nfd.NodeFeatureSpec, gaps ...check.Gap) {
	m := fleet.Machine{Name: name}
	m.Spec, m.Gaps = spec, gaps
	r.Add(r.Prepare(m))
}

func write(t testing.TB, r *report.Report) string {
	var page strings.Builder
	if err := r.Write(&page, nil); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

// section returns the words of one section of the page.
func section(page, id string) string {
	_, rest, _ := strings.Cut(page, `<section id="`+id+`">`)
	content, _, _ := strings.Cut(rest, "</section>")
	return html.UnescapeString(strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(content, " ")), " "))
}

func TestNeedsAttention(t *testing.T) {
	machinetest.UseNames(t)
	server := spectest.Machine(t, "gpu-server")
	lost := spectest.Without(server, "0000:14:00.0")
	failed := spectest.WithFindings(server, schema.Finding{Check: schema.CheckAERFatal, Severity: schema.Failed, Device: "0000:13:00.0", Message: "It broke."})
	olderAgent := *failed.DeepCopy()
	delete(olderAgent.Features.Instances, schema.FindingFeature)

	for name, test := range map[string]struct {
		others       []nfd.NodeFeatureSpec // beside four good servers
		want, unwant string
	}{
		"nothing":                {nil, "No fault was found.", "odd"},
		"a failure":              {[]nfd.NodeFeatureSpec{failed}, "failed aer-fatal on 1 machine other-0 0000:13:00.0 It broke. Next:", "odd"},
		"health without finding": {[]nfd.NodeFeatureSpec{olderAgent}, "failed aer-fatal on 1 machine other-0 0000:13:00.0", "No fault"},
		"a lost GPU":             {[]nfd.NodeFeatureSpec{lost}, "other-0 Lacks gpu 0000:14:00.0 (NVIDIA H100 80GB HBM3)", "No fault"},
		"a second configuration": {[]nfd.NodeFeatureSpec{lost, lost, lost}, "No fault was found.", "odd"},
		"a node never probed":    {[]nfd.NodeFeatureSpec{*nfd.NewNodeFeatureSpec()}, "nothing was checked other-0", "No fault"},
	} {
		r := report.New()
		for i := range 4 {
			add(r, fmt.Sprint("good-", i), server)
		}
		for i, spec := range test.others {
			add(r, fmt.Sprint("other-", i), spec)
		}
		if got := section(write(t, r), "attention"); !strings.Contains(got, test.want) || strings.Contains(got, test.unwant) {
			t.Errorf("%s: want %q and no %q in: %s", name, test.want, test.unwant, got)
		}
	}
}

func TestAnOddMachineIsFoundAmongManyTypes(t *testing.T) {
	server, r := spectest.Machine(t, "gpu-server"), report.New()
	for kind := range 12 {
		server = *server.DeepCopy()
		server.Features.Attributes[schema.System].Elements["product"] = fmt.Sprint("Type ", kind)
		for i := range 3 {
			add(r, fmt.Sprintf("type-%d-%d", kind, i), server)
		}
	}
	add(r, "short", spectest.Without(server, "0000:14:00.0"))
	if got := section(write(t, r), "attention"); !strings.Contains(got, "1 difference from group 12") {
		t.Error(got)
	}
}

func TestAGroupCountsItsFaultyMachines(t *testing.T) {
	server, r := spectest.Machine(t, "gpu-server"), report.New()
	add(r, "a", server)
	add(r, "b", spectest.WithFindings(server, schema.Finding{Check: schema.CheckMemoryUncorrectable, Severity: schema.Degraded, Device: "DIMM_A1"}))
	if got := section(write(t, r), "groups"); !strings.Contains(got, "2 machines Example Systems GX-4 1 degraded") {
		t.Error(got)
	}
}

func TestSaysWhatWasNotChecked(t *testing.T) {
	r := report.New()
	add(r, "a", spectest.Machine(t, "small-vm"), check.Gap{Check: "x", Why: "no counters"}, check.Gap{Check: "y", Why: "no counters"}, check.Gap{Check: "silent"})
	if got := section(write(t, r), "attention"); !strings.HasSuffix(got, "What could not be checked a x, y no counters") {
		t.Error(got)
	}
}

func TestAnySpecGivesTheSamePageTwice(t *testing.T) {
	page := func() string {
		r := report.New()
		for seed := range uint64(100) {
			add(r, fmt.Sprint("node-", seed), featuretest.Random(seed))
		}
		return write(t, r)
	}
	if first := page(); first != page() || strings.Count(first, "<script") != 2 {
		t.Error("the pages differ, or have a script too many")
	}
}

// BenchmarkSize holds the page of 5,000 servers with 8 GPUs under 20 MB, both where
// they are alike and where each has its own addresses, firmware and findings.
func BenchmarkSize(b *testing.B) {
	server := spectest.ManyNodes(spectest.Generated(b, 80))
	server.Features.Instances[schema.PCI] = nfd.InstanceFeatureSet{}
	for _, fleet := range []string{"alike", "unlike"} {
		b.Run(fleet, func(b *testing.B) {
			for b.Loop() {
				r := report.New()
				for i := range 5000 {
					spec := server
					if fleet == "unlike" {
						spec = oneOfAKind(server, i)
					}
					add(r, fmt.Sprintf("gpu-%04d.rack-%d.example.com", i, i/20), spec)
				}
				size := float64(len(write(b, r))) / 1e6
				b.ReportMetric(size, "MB")
				if size >= 20 {
					b.Errorf("the page has %.1f MB, want under 20", size)
				}
			}
		})
	}
}

func oneOfAKind(server nfd.NodeFeatureSpec, n int) nfd.NodeFeatureSpec {
	spec := spectest.WithFindings(server, schema.Finding{
		Check: schema.CheckLinkNarrow, Severity: schema.Degraded, Device: "0000:03:00.0", Message: fmt.Sprintf("The GPU in slot %d uses 8 of its 16 lanes.", n),
	})
	for _, d := range schema.Devices(spec.Features, schema.Accelerator, schema.NIC) {
		d.Elements[schema.ElemAddress] = fmt.Sprintf("%04x", n) + d.PCIAddress()
		d.Elements["firmware_version"] = fmt.Sprint("28.39.", n)
	}
	for _, d := range schema.Devices(spec.Features, schema.DIMM) {
		d.Elements["part_number"] = fmt.Sprint("PART-", n)
	}
	return spec
}
