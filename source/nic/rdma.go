package nic

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/nodeslice/nodeslice/source"
)

// rdma is the RDMA side of a PCI function, of any vendor.
type rdma struct {
	name, dir string // empty if there is none
	nodes     []string
}

func readRDMA(host *source.Host, d *source.PCIDevice) rdma {
	names := host.List(d.Dir + "/infiniband")
	if len(names) == 0 {
		return rdma{}
	}
	r := rdma{name: names[0], dir: d.Dir + "/infiniband/" + names[0]}
	for _, n := range host.Numbered(d.Dir+"/infiniband_verbs", "uverbs") {
		r.nodes = append(r.nodes, fmt.Sprintf("/dev/infiniband/uverbs%d", n))
	}
	if len(r.nodes) > 0 && host.Has("sys/class/misc/rdma_cm") {
		r.nodes = append(r.nodes, "/dev/infiniband/rdma_cm")
	}
	return r
}

func (r rdma) describe(e source.Elements, host *source.Host) {
	e.Bool("rdma", r.name != "")
	if r.name != "" {
		e.Text("rdma_device", r.name)
		e.Text("firmware_version", host.String(r.dir+"/fw_ver"))
	}
}

// describePort adds what an InfiniBand port says of itself, for it need not have
// an interface. RDMA counts ports from 1.
func (r rdma) describePort(e source.Elements, host *source.Host, port int64) {
	dir := fmt.Sprintf("%s/ports/%d", r.dir, port+1)
	if r.name == "" || host.String(dir+"/link_layer") != "InfiniBand" {
		return
	}
	e["link_layer"] = "infiniband"
	if !strings.HasSuffix(host.String(dir+"/phys_state"), "LinkUp") {
		return // the rate of a port that is down means nothing
	}
	number, _, _ := strings.Cut(host.String(dir+"/rate"), " ") // "200 Gb/sec (4X HDR)"
	if gbps, err := strconv.ParseFloat(number, 64); err == nil && gbps > 0 && gbps < 1e6 {
		e.Positive("speed_mbps", int64(gbps*1000))
	}
}
