package cpu_test

import (
	"testing"

	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/testing/machinetest"
	"github.com/nodeslice/nodeslice/source/cpu"
)

func TestOddTopologies(t *testing.T) {
	for name, c := range map[string]struct {
		machine string
		want    machinetest.Want
	}{
		"a CPU without a topology": {`
-- sys/devices/system/cpu/ --
online = 0-2
cpu1/
-- sys/devices/system/cpu/cpu{0|2}/topology/ --
core_siblings_list = 0,2
thread_siblings_list = {0|2}
`, machinetest.Want{"packages": "1", "cores": "3", "threads": "3"}},

		"ids without siblings": {`
-- sys/devices/system/cpu/cpu{0|1|2|3}/topology/ --
physical_package_id = {0|0|1|1}
core_id = {0|0|0|1}
`, machinetest.Want{"packages": "2", "cores": "3", "threads": "4"}},

		"a split L2": {`
-- sys/devices/system/cpu/cpu0/cache/index{0|1|2|3}/ --
level = {1|1|2|2}
type = {Data|Instruction|Data|Instruction}
size = {128|96|2048|1024}K
shared_cpu_list = 0
`, machinetest.Want{"l1d_cache_bytes": "131072", "l1i_cache_bytes": "98304", "l2_cache_bytes": "3145728", "l2i_cache_bytes": ""}},

		"isolated CPUs that are offline": {`
-- sys/devices/system/cpu/ --
online = 0-3
isolated = 2-7
nohz_full = 4-7
`, machinetest.Want{"isolated_cpus": "2-3", "isolated_cpu_count": "2", "nohz_full_cpus": ""}},
	} {
		t.Run(name, func(t *testing.T) {
			features, _ := machinetest.Discover(t, cpu.Source{}, machinetest.Write(t, t.TempDir(), c.machine))
			c.want.Check(t, features.Attributes[schema.CPU].Elements)
		})
	}
}
