package accelerator

import (
	"fmt"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/source"
)

// describeIntel covers GPUs (i915, xe) and NPUs (intel_vpu). The upstream GPU
// drivers tell the size of memory only by ioctl.
func describeIntel(host *source.Host, cards []*card) {
	for _, c := range ofVendor(cards, vendorIntel) {
		switch c.Elements[schema.ElemKind] {
		case "npu":
			c.Positive("max_frequency_mhz", host.Int(c.dir+"/npu_max_frequency_mhz"))
		case "gpu":
			describeIntelGPU(host, c)
		}
	}
}

func describeIntelGPU(host *source.Host, c *card) {
	for _, n := range host.Numbered(c.dir+"/drm", "card") {
		dir := fmt.Sprintf("%s/drm/card%d", c.dir, n)
		c.Positive("max_frequency_mhz", host.Int(dir+"/gt_RP0_freq_mhz"))
		c.Positive("memory_bytes", host.Int(dir+"/lmem_total_bytes")) // only Intel's out-of-tree i915
	}
	if c.Elements[schema.ElemDriver] != "xe" {
		return
	}
	c.Positive("tiles", int64(len(host.Numbered(c.dir, "tile"))))
	// Reading this one wakes the GPU.
	frequency, _ := c.pci.Gentle.Recall(c.dir + "/tile0/gt0/freq0/rp0_freq")
	c.Positive("max_frequency_mhz", sysfs.ParseInt(frequency))
	// The file appears when the firmware failed and the card can only be flashed.
	c.tell(schema.CheckSurvivability, host.Has(c.dir+"/survivability_mode"))
}
