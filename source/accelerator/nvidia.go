package accelerator

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"sync"

	nvidiacards "github.com/nodeslice/nodeslice/internal/host/nvidia/cards"
	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/source"
)

const (
	nvidiaDir = "proc/driver/nvidia"
	mdevDir   = "sys/bus/mdev/devices"
)

// describeNVIDIA adds what the ids say, and what the driver puts in procfs (kernel-open/nvidia/nv-procfs.c).
func describeNVIDIA(host *source.Host, cards []*card) {
	for _, c := range ofVendor(cards, vendorNVIDIA) {
		describeNVIDIAByIDs(c)
	}
	managed := map[string]bool{}
	for _, address := range host.List(nvidiaDir + "/gpus") {
		managed[address] = true
	}
	version := ""
	if len(managed) > 0 {
		version = nvidiaVersion(host)
	}
	// Each GPU is asked on its own, so that one which hangs holds up no other.
	var asked sync.WaitGroup
	for _, c := range cards {
		if managed[c.pci.Address] {
			c.Text("driver_version", version)
			asked.Go(func() { describeNVIDIAGPU(host, c) })
		}
	}
	asked.Wait()
}

func describeNVIDIAByIDs(c *card) {
	known := nvidiacards.Lookup(c.pci.Device, c.pci.Details().SubsystemDevice)
	c.Set("architecture", known.Architecture)
	c.Set("compute_capability", known.ComputeCapability)
	c.Positive("nominal_memory_bytes", known.MemoryBytes)
	if c.Elements[schema.ElemModel] == "" {
		c.Set(schema.ElemModel, known.Model)
	}
}

// nvidiaVersion finds the number in "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.15  Tue Mar 5...".
func nvidiaVersion(host *source.Host) string {
	line, _, _ := strings.Cut(host.String(nvidiaDir+"/version"), "\n")
	for word := range strings.FieldsSeq(line) {
		if strings.Contains(word, ".") && strings.Trim(word, "0123456789.") == "" {
			return word
		}
	}
	return host.String("sys/module/nvidia/version")
}

func describeNVIDIAGPU(host *source.Host, c *card) {
	dir := nvidiaDir + "/gpus/" + c.pci.Address
	content, err := c.pci.Gentle.Recall(dir + "/information") // reading it wakes the GPU
	if errors.Is(err, fs.ErrPermission) {
		host.Notef("no permission to read %s/gpus, so NVIDIA GPUs lack their UUID and device nodes", nvidiaDir)
	}
	info := sysfs.Fields(content, ":")
	// Until the GPU is first opened, the driver prints question marks.
	maps.DeleteFunc(info, func(_, value string) bool { return strings.Contains(value, "??") })
	c.ownName = info["Model"]
	c.Text(schema.ElemUUID, info["GPU UUID"])
	c.Text("firmware_version", info["Video BIOS"])
	if err == nil {
		c.tell(schema.CheckExcluded, info["GPU Excluded"] == "Yes")
	}
	c.Int("memory_numa_node", sysfs.ParseInt(sysfs.Fields(host.String(dir+"/numa_status"), ":")["Node"]))

	minor := sysfs.ParseInt(info["Device Minor"])
	if minor < 0 {
		return
	}
	c.nodes = append([]string{fmt.Sprintf("/dev/nvidia%d", minor), "/dev/nvidiactl"}, c.nodes...)
	if host.Has("sys/module/nvidia_uvm") {
		c.addNode("/dev/nvidia-uvm")
		c.addNode("/dev/nvidia-uvm-tools")
	}
	// Any GPU that was ever opened has this directory, so an empty one says nothing.
	mig := fmt.Sprintf("%s/capabilities/gpu%d/mig", nvidiaDir, minor)
	c.Positive("mig_instances", int64(len(host.Numbered(mig, "gi"))))
}

// describeVGPUs marks the cards that run vGPUs or could.
func describeVGPUs(host *source.Host, bus *source.PCIBus, cards []*card) {
	cards = ofVendor(cards, vendorNVIDIA)
	if len(cards) == 0 {
		return
	}
	running := map[string]bool{}
	for _, name := range host.List(mdevDir) {
		if d, _ := bus.Owner(host.Follow(mdevDir + "/" + name)); d != nil {
			running[cmp.Or(d.PhysFn, d.Address)] = true
		}
	}
	for _, c := range cards {
		if running[c.pci.Address] || offersVGPUs(host, c) {
			c.Bool("vgpu", true)
		}
	}
}

// offersVGPUs looks for the vGPU manager's types: on the card, or since Ampere
// on its VFs, as mediated devices or through NVIDIA's own VFIO driver.
func offersVGPUs(host *source.Host, c *card) bool {
	return host.Has(c.dir+"/mdev_supported_types") ||
		host.Has(c.dir+"/virtfn0/mdev_supported_types") ||
		host.Has(c.dir+"/virtfn0/nvidia/creatable_vgpu_types")
}
