package accelerator

import (
	"path"
	"strings"

	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/source"
)

// describeHabana reads the files of Documentation/ABI/testing/sysfs-driver-habanalabs.
func describeHabana(host *source.Host, cards []*card) {
	for _, c := range ofVendor(cards, vendorHabana) {
		dir := c.dir
		for _, node := range c.nodes {
			if n, ok := strings.CutPrefix(node, "/dev/accel/accel"); ok {
				dir = "sys/class/accel/" + path.Base(node) + "/device"
				c.addNode("/dev/accel/accel_controlD" + n)
			}
		}
		deviceType := host.String(dir + "/device_type") // "GAUDI2"
		c.Text("architecture", strings.ToLower(deviceType))
		if c.Elements["model"] == "" {
			c.Text("model", deviceType)
		}
		c.Int("module_id", host.Int(dir+"/module_id"))
		c.Text("firmware_version", host.String(dir+"/cpucp_ver"))

		// The driver also resets a device after each job, which is no fault.
		switch status := strings.ToLower(host.String(dir + "/status")); status {
		case "disabled", "malfunction", "needs reset":
			c.fail(status)
		case "in reset":
			c.Health(schema.HealthDegraded, "in-reset")
		}
	}
}
