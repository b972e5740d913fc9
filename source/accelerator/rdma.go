package accelerator

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/source"
)

// scope is something that two functions can share: a bridge within a switch, a
// root complex, a NUMA node or the machine.
type scope struct{ kind, name string }

// scopes lists those of a function, smallest first.
func scopes(d *source.PCIDevice) []scope {
	var list []scope
	if d.Switch() != "" {
		for bridge := d.Parent; bridge.Parent != nil; bridge = bridge.Parent {
			list = append(list, scope{"switch", bridge.Address})
		}
	}
	if d.Root != "" {
		list = append(list, scope{"root", d.Root})
	}
	if node := d.Details().NUMANode; node >= 0 {
		list = append(list, scope{"numa", strconv.FormatInt(node, 10)})
	}
	return append(list, scope{kind: "machine"})
}

// describeRDMA gives each card its nearest RDMA NIC. Equally near ones are given
// out in turn, so that the GPUs and NICs of one switch pair up.
func describeRDMA(host *source.Host, bus *source.PCIBus, cards []*card) {
	if len(cards) == 0 {
		return
	}
	type nic struct {
		name string
		pci  *source.PCIDevice
	}
	var nics []nic
	for _, name := range host.List("sys/class/infiniband") {
		// A subfunction has another directory in between.
		if d, below := bus.Owner(host.Follow("sys/class/infiniband/" + name)); d != nil && !d.Virtual && strings.HasPrefix(below, "infiniband/") {
			nics = append(nics, nic{name, d})
		}
	}
	// Each NIC's first function comes before any NIC's second, since the ports of
	// one NIC share its link.
	slices.SortStableFunc(nics, func(a, b nic) int {
		return cmp.Or(strings.Compare(path.Ext(a.pci.Address), path.Ext(b.pci.Address)), sysfs.Compare(a.pci.Address, b.pci.Address))
	})
	within, turns := map[scope][]nic{}, map[scope]int{}
	for _, n := range nics {
		for _, s := range scopes(n.pci) {
			within[s] = append(within[s], n)
		}
	}
	for _, c := range cards {
		for _, s := range scopes(c.pci) {
			if near := within[s]; len(near) > 0 {
				n := near[turns[s]%len(near)]
				turns[s]++
				c.Text("rdma_nic", n.name)
				c.Set("rdma_nic_address", n.pci.Address)
				c.Set("rdma_nic_shares", s.kind)
				break
			}
		}
	}
}
