//go:build browser

package browser_test

import (
	"fmt"
	"strings"
	"testing"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/fleet"
	"github.com/nodeslice/nodeslice/internal/fleet/report"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/testing/machinetest"
	"github.com/nodeslice/nodeslice/internal/testing/spectest"
)

// fleetPage is the report of a fleet that a function adds machine by machine.
func fleetPage(t *testing.T, unreadable []string, machines func(add func(string, nfd.NodeFeatureSpec))) string {
	r := report.New()
	machines(func(name string, spec nfd.NodeFeatureSpec) {
		m := fleet.Machine{Name: name}
		m.Spec = spec
		r.Add(r.Prepare(m))
	})
	var page strings.Builder
	check(t, r.Write(&page, unreadable))
	return page.String()
}

// mixedFleet has 24 GPU servers, of which gpu-7 has a failed GPU, gpu-9 and gpu-12 a
// narrow link and gpu-15 only three GPUs, and then three machines of other types.
func mixedFleet(t *testing.T) string {
	server := spectest.Machine(t, "gpu-server")
	narrow := spectest.WithFindings(server, schema.Finding{
		Check: "link-narrow", Severity: schema.Degraded, Device: "0000:95:00.0", Message: "The NIC uses 8 of its 16 lanes: check the seating and the riser.",
	})
	odd := map[int]nfd.NodeFeatureSpec{
		7: spectest.WithFindings(server, schema.Finding{Check: "aer-fatal", Severity: schema.Failed, Device: "0000:14:00.0", Message: "The GPU has had a fatal PCIe error."}),
		9: narrow, 12: narrow, 15: spectest.Without(server, "0000:93:00.0"),
	}
	return fleetPage(t, []string{"rack-9.tar.gz: unexpected EOF"}, func(add func(string, nfd.NodeFeatureSpec)) {
		for i := 1; i <= 24; i++ {
			spec, ok := odd[i]
			if !ok {
				spec = server
			}
			add(fmt.Sprint("gpu-", i), spec)
		}
		for _, name := range []string{"small-vm", "tiered-memory", "arm-board"} {
			add(name, spectest.Machine(t, name))
		}
	})
}

// columnText is an expression for the first cells of a table's column, which counts from 1.
func columnText(table string, column, rows int) string {
	return fmt.Sprintf(`[...document.querySelectorAll("#%s tbody td:nth-child(%d)")].slice(0, %d).map((td) => td.textContent)`, table, column, rows)
}

func status(table string) string {
	return fmt.Sprintf(`document.querySelector("#%s [role=status]").textContent`, table)
}

// cutOff lists what is wider than the page, other than within something that scrolls.
const cutOff = `[...document.querySelectorAll("body *")]
	.filter((e) => e.getBoundingClientRect().right > document.documentElement.clientWidth + 1 && e.checkVisibility())
	.filter((e) => matchMedia("print").matches || !e.parentElement.closest(".scroll"))
	.slice(0, 5).map((e) => e.tagName + " " + e.textContent.slice(0, 40))`

func TestReport(t *testing.T) {
	machinetest.UseNames(t)
	b, page := startBrowser(t), mixedFleet(t)
	keep(t, "report.html", []byte(page))
	const nodeColumn, memoryColumn = 1, 7

	t.Run("what needs attention comes first", func(t *testing.T) {
		b.open(t, "report.html", page)
		b.want(t, `[...document.querySelectorAll("section")].map((s) => s.id)`, "attention,groups,machines,findings,accelerators,nics,disks,pictures")
		b.want(t, `[...document.querySelectorAll("#attention > article h3")].map((h) => h.textContent).join("; ")`,
			"unreadable Left out of this report; failed aer-fatal on 1 machine; degraded link-narrow on 2 machines; odd Unlike most of their type 1 machine")
		b.want(t, columnText("machines", nodeColumn, 3), "gpu-7,gpu-9,gpu-12")
	})

	t.Run("sorting by keyboard", func(t *testing.T) {
		b.open(t, "report.html", page)
		b.tabTo(t, "#machines th:first-child button")
		b.press(t, "Enter")
		b.want(t, columnText("machines", nodeColumn, 4), "arm-board,gpu-1,gpu-2,gpu-3")
		b.press(t, "Enter")
		b.want(t, columnText("machines", nodeColumn, 3), "tiered-memory,small-vm,gpu-24")
		b.want(t, `document.activeElement.parentNode.ariaSort`, "descending")

		b.tabTo(t, fmt.Sprintf("#machines th:nth-child(%d) button", memoryColumn))
		b.press(t, "Enter")
		b.want(t, columnText("machines", memoryColumn, 3), "4 GiB,8 GiB,512 GiB")
		b.tabTo(t, "#machines button.more")
		b.want(t, status("machines"), "27 rows, the first 15 shown")
		b.press(t, "Enter")
		b.want(t, `document.querySelectorAll("#machines tbody tr").length`, "27")
	})

	t.Run("filtering by keyboard", func(t *testing.T) {
		b.open(t, "report.html", page)
		b.tabTo(t, "#accelerators input")
		for filter, want := range map[string]int{"H100 failed": 1, "node=gpu-1": 4, "gpu-15 numa=1": 1, `node=gpu-2 model="NVIDIA H100 80GB HBM3"`: 4, "no-such-thing": 0} {
			b.typeText(t, filter)
			b.want(t, `document.querySelectorAll("#accelerators tbody tr").length`, fmt.Sprint(want))
		}
	})

	t.Run("links", func(t *testing.T) {
		b.open(t, "report.html", page)
		b.tabTo(t, `a[data-filter^="check=link-narrow"]`)
		b.press(t, "Enter")
		b.want(t, columnText("findings", nodeColumn, 9), "gpu-9,gpu-12")
		b.eval(t, `document.querySelector("#group-4 a").focus()`)
		b.press(t, "Enter")
		b.want(t, columnText("machines", nodeColumn, 9), "gpu-15")
		b.want(t, `document.querySelector("#picture-4 svg").checkVisibility()`, "false")
		b.eval(t, `document.querySelector("a[href='#picture-4']").focus()`)
		b.press(t, "Enter")
		b.want(t, `document.querySelector("#picture-4 svg").checkVisibility()`, "true")
	})

	t.Run("light, dark and narrow", func(t *testing.T) {
		b.open(t, "report.html", page)
		for _, screen := range []struct {
			name, colors, paper string
			width               int
		}{{"light", "light", "rgb(255, 255, 255)", 1400}, {"dark", "dark", "rgb(17, 22, 29)", 1400}, {"narrow", "light", "rgb(255, 255, 255)", 380}} {
			b.emulate(t, screen.width, "screen", screen.colors)
			b.want(t, `getComputedStyle(document.querySelector(".group")).backgroundColor`, screen.paper)
			b.want(t, `getComputedStyle(document.querySelector(".paper")).fill`, screen.paper)
			b.want(t, cutOff, "")
			b.screenshot(t, "report-"+screen.name)
		}
	})

	t.Run("print", func(t *testing.T) {
		b.open(t, "report.html", page)
		const shown = `[document.querySelectorAll("#machines tbody tr").length, document.querySelectorAll(".picture:not([open])").length]`
		b.eval(t, `addEventListener("beforeprint", () => window.printed = `+shown+`)`)
		var pdf struct{ Data []byte }
		b.call(t, "Page.printToPDF", nil, &pdf)
		keep(t, "report.pdf", pdf.Data)
		b.want(t, "window.printed", "27,0")
		b.want(t, shown, "15,4")

		const widthOfA4 = 703 // pixels, within the margins
		b.emulate(t, widthOfA4, "print", "dark")
		b.eval(t, `dispatchEvent(new Event("beforeprint"))`)
		b.want(t, `getComputedStyle(document.querySelector(".paper")).fill`, "rgb(255, 255, 255)")
		b.want(t, `getComputedStyle(document.body).backgroundColor`, "rgb(255, 255, 255)")
		b.want(t, cutOff, "")
		b.screenshot(t, "report-print")
	})

	t.Run("markup stays text", func(t *testing.T) {
		const markup = `"'></script></svg><script>window.ran = 1</script><img src=x onerror="window.ran = 1"><!--`
		server := spectest.WithFindings(spectest.Machine(t, "gpu-server"), schema.Finding{Check: markup, Severity: schema.Failed, Device: markup, Message: markup})
		named := *server.DeepCopy()
		for _, gpu := range schema.Devices(named.Features, schema.Accelerator) {
			gpu.Elements[schema.ElemModel] = "<script>"
			delete(gpu.Elements, "vendor_name")
		}
		b.open(t, "report.html", fleetPage(t, []string{markup}, func(add func(string, nfd.NodeFeatureSpec)) {
			add("named", named)
			add(markup, spectest.Spoiled(server, markup))
		}))
		b.want(t, `[window.ran, document.scripts.length, document.images.length]`, ",2,0")
		b.want(t, `document.querySelector("#group-1").textContent.includes("4 × <script>")`, "true")
		b.want(t, `document.querySelector("#picture-1").textContent.includes("GPU0 <script>")`, "true")
		b.want(t, `[...document.querySelectorAll("#accelerators td")].filter((td) => td.textContent === "<script>").length`, "4")
	})
}
