package render

import (
	"cmp"
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/schema"
)

// branch is one line of the tree. Its label is shortened to make room for the rest.
type branch struct {
	label, style string
	link         string
	health       cell

	children []*branch
	byLabel  map[string]*branch
}

func (b *branch) add(child *branch) *branch {
	b.children = append(b.children, child)
	return child
}

// under returns the child with a label, which it adds if need be. Under the empty
// label is the branch itself.
func (b *branch) under(label string) *branch {
	if label == "" {
		return b
	}
	if b.byLabel[label] == nil {
		if b.byLabel == nil {
			b.byLabel = map[string]*branch{}
		}
		b.byLabel[label] = b.add(&branch{label: label})
	}
	return b.byLabel[label]
}

// Tree shows what is attached to what, then what deserves a look.
func (s Screen) Tree(features nfd.Features) string {
	m := newMachine(features)
	top := &branch{style: bold, label: join(": ", cmp.Or(m.name(), "Machine"),
		join(", ", count(m.cpu.int("cores"), "core"), count(m.cpu.int("threads"), "thread"), memorySize(m.memory.int("total_bytes"))))}
	nodes := m.addNodes(top)
	m.addDevices(func(e elements) *branch {
		node := e[schema.ElemNUMANode]
		if len(m.nodes) == 1 {
			node = m.nodes[0]["id"]
		}
		return cmp.Or(nodes[node], top)
	})
	var out strings.Builder
	s.draw(&out, top, "", "")
	return join("\n", out.String(), s.advice(m))
}

// addNodes adds packages, NUMA nodes and cache domains, and returns the nodes by id.
func (m machine) addNodes(top *branch) map[string]*branch {
	nodes, packages := map[string]*branch{}, map[string]*branch{}
	nodeOf := map[int]elements{}
	// Only NUMA nodes tell where a package is, and there may be none, or one for several.
	if !slices.ContainsFunc(m.nodes, func(node elements) bool { return node["package"] != "" }) {
		top.under(join(": ", count(m.cpu.int("packages"), "package"), m.processor()))
	}
	for _, node := range m.nodes {
		parent := top
		if node["package"] != "" {
			parent = top.under(join(": ", node.say("Package %s", "package"), m.processor()))
			parent.style, packages[node["package"]] = bold, parent
		}
		kind := when(node["memory_kind"] != "dram", node.get("memory_kind"))
		nodes[node["id"]] = parent.add(&branch{style: bold, label: join(": ", node.say("NUMA node %s", "id"), join(", ",
			join(" ", memorySize(node.int("memory_bytes")), kind),
			when(node["cpus"] != "", "CPUs "+cpuList(node["cpus"])), when(node["cpu_count"] == "0", "no CPUs"),
			node.say("nearest node %s", "nearest_node")))})
		for _, cpu := range cpuSet(node["cpus"]).List() {
			nodeOf[cpu] = node
		}
	}
	for _, cache := range m.caches {
		// A cache hangs from the smallest thing that holds all its CPUs.
		node := nodeOf[int(cache.int("first_cpu"))]
		parent := cmp.Or(packages[node["package"]], top)
		if !slices.ContainsFunc(cpuSet(cache["cpus"]).List(), func(cpu int) bool { return nodeOf[cpu]["id"] != node["id"] }) {
			parent = cmp.Or(nodes[node["id"]], top)
		}
		parent.add(&branch{label: join(" ", cache.say("L%s cache:", "level"), join(", ", memorySize(cache.int("size_bytes")), "CPUs "+cpuList(cache["cpus"])))})
	}
	return nodes
}

// addDevices hangs each device below its NUMA node, root complex and switch.
func (m machine) addDevices(nodeOf func(elements) *branch) {
	type device struct {
		elements
		kind string
	}
	var devices []device
	for _, e := range m.accelerators {
		devices = append(devices, device{e, e.get(schema.ElemKind)})
	}
	for _, e := range m.nics {
		devices = append(devices, device{e, join(" ", "nic", e.get(schema.ElemName))})
	}
	for _, e := range m.otherPCI() {
		devices = append(devices, device{e, className(e[schema.ElemClass])})
	}
	slices.SortStableFunc(devices, func(a, b device) int {
		return sysfs.Compare(a.elements[schema.ElemAddress], b.elements[schema.ElemAddress])
	})

	functions := map[string]*branch{}
	for _, d := range devices {
		parent := functions[d.elements[schema.ElemPhysFn]]
		if parent == nil {
			parent = nodeOf(d.elements).under(d.say("PCIe root %s", "pcie_root")).under(d.say("Switch %s", "pcie_switch"))
		}
		b := parent.add(&branch{
			label: join(" ", d.get(schema.ElemAddress), d.kind, join(", ", product(d.elements), memorySize(d.int("memory_bytes")))),
			link:  link(d.elements), health: health(d.elements),
		})
		if address := d.elements[schema.ElemAddress]; address != "" {
			functions[address] = b
		}
	}
	for _, disk := range m.disks {
		cmp.Or(functions[disk[schema.ElemController]], nodeOf(disk)).add(&branch{
			label: join(" ", "disk", disk.get(schema.ElemName), join(", ", diskSize(disk.int("size_bytes")), disk.get(schema.ElemModel))),
		})
	}
}

// draw writes a branch after the prefix own, and its children after the prefix below.
func (s Screen) draw(out *strings.Builder, b *branch, own, below string) {
	const widest = 110 // beyond this the eye loses the line on its way to the right
	room := min(s.columns(), widest) - width(own)
	if tail := join(" ", b.link, b.health.words); tail == "" {
		out.WriteString(own + s.paint(b.style, shorten(b.label, room)) + "\n")
	} else {
		label := shorten(b.label, room-width(tail)-1)
		gap := strings.Repeat(" ", max(room-width(label)-width(tail), 1))
		out.WriteString(own + label + gap + join(" ", b.link, s.paint(b.health.style, b.health.words)) + "\n")
	}
	for i, child := range b.children {
		if i < len(b.children)-1 {
			s.draw(out, child, below+"├─", below+"│ ")
		} else {
			s.draw(out, child, below+"└─", below+"  ")
		}
	}
}
