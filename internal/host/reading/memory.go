package reading

import (
	"cmp"
	"fmt"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
)

const edacDir = "sys/devices/system/edac/mc"

// Memory is what the EDAC drivers have counted.
type Memory struct {
	Controllers []Controller
}

// Controller is one memory controller. Its counts include those of its DIMMs.
type Controller struct {
	ErrorCounts
	DIMMs []ErrorCounts
}

// ErrorCounts is the memory errors of one part.
type ErrorCounts struct {
	// Name is such as "mc0" or "mc0/dimm3". Label is what is printed on the board, if
	// the driver knows it, and otherwise the name.
	Name, Label              string
	Uncorrectable, Corrected int64
}

// ReadMemory reads the files of Documentation/ABI/testing/sysfs-devices-edac.
func ReadMemory(root *sysfs.Root) *Memory {
	m := &Memory{}
	for _, n := range root.Numbered(edacDir, "mc") {
		name := fmt.Sprint("mc", n)
		c := Controller{ErrorCounts: readCounts(root, name, "")}
		// Controllers that select ranks, not whole modules, list those.
		for _, prefix := range []string{"dimm", "rank"} {
			for _, i := range root.Numbered(edacDir+"/"+name, prefix) {
				dimm := readCounts(root, fmt.Sprint(name, "/", prefix, i), "dimm_")
				dimm.Label = cmp.Or(root.String(edacDir+"/"+dimm.Name+"/dimm_label"), dimm.Name)
				c.DIMMs = append(c.DIMMs, dimm)
			}
		}
		m.Controllers = append(m.Controllers, c)
	}
	return m
}

func readCounts(root *sysfs.Root, name, prefix string) ErrorCounts {
	file := edacDir + "/" + name + "/" + prefix
	return ErrorCounts{name, name, root.Int(file + "ue_count"), root.Int(file + "ce_count")}
}
