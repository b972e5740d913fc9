package accelerator

import (
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/sysfs"
	"github.com/nodeslice/nodeslice/source"
)

// describeRDMA gives each card its nearest RDMA NIC. Among equally near ones it
// takes the one given out least, so that GPUs and NICs on one switch pair up.
func describeRDMA(host *source.Host, bus *source.PCIBus, cards []*card) {
	if len(cards) == 0 {
		return
	}
	type nic struct {
		name  string
		pci   *source.PCIDevice
		given int
	}
	var nics []*nic
	for _, name := range host.List("sys/class/infiniband") {
		// Subfunctions have another directory in between.
		if d, below := bus.Owner(host.Follow("sys/class/infiniband/" + name)); d != nil && !d.Virtual && strings.HasPrefix(below, "infiniband/") {
			nics = append(nics, &nic{name: name, pci: d})
		}
	}
	slices.SortStableFunc(nics, func(a, b *nic) int { return sysfs.Compare(a.pci.Address, b.pci.Address) })
	for _, c := range cards {
		var best *nic
		bestScore, bestShares := -1, ""
		for _, n := range nics {
			if score, shares := nearness(c.pci, n.pci); score > bestScore || score == bestScore && n.given < best.given {
				best, bestScore, bestShares = n, score, shares
			}
		}
		if best != nil {
			best.given++
			c.Text("rdma_nic", best.name)
			c.Set("rdma_nic_address", best.pci.Address)
			c.Set("rdma_nic_shares", bestShares)
		}
	}
}

// nearness scores two functions, higher for nearer, and names what they share.
func nearness(a, b *source.PCIDevice) (score int, shares string) {
	switch node := a.Details().NUMANode; {
	case a.Switch() != "" && a.Switch() == b.Switch():
		score = 3
		for bridge := a.Parent; bridge != nil; bridge = bridge.Parent {
			if strings.HasPrefix(b.Dir, bridge.Dir+"/") {
				score++
			}
		}
		return score, "switch"
	case a.Root != "" && a.Root == b.Root:
		return 2, "root"
	case node >= 0 && node == b.Details().NUMANode:
		return 1, "numa"
	}
	return 0, "machine"
}
