package health

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/testing/machinetest"
)

func TestReadSignals(t *testing.T) {
	const port, dir = "sys/devices/pci0000:00/0000:00:01.0", "sys/devices/pci0000:00/0000:00:01.0/" + card
	ones := strings.Repeat("\xff", 64)
	for name, test := range map[string]struct {
		files               string
		counters            map[string]Counter
		suspects            []string
		asked, unresponsive bool
	}{
		"nothing to read": {},
		"AER": {
			files: "-- " + dir + "/aer_dev_fatal --\nData Link Protocol 9\nTOTAL_ERR_FATAL 2\n" +
				"-- " + dir + "/aer_dev_nonfatal --\nUnsupReq 1\nTOTAL_ERR_NONFATAL 1\n" +
				"-- " + dir + "/aer_dev_correctable --\nTOTAL_ERR_COR 50\n" +
				"-- " + port + "/ --\naer_dev_fatal = TOTAL_ERR_FATAL 3\naer_dev_nonfatal = TOTAL_ERR_NONFATAL 4\n",
			counters: map[string]Counter{
				"aer_dev_fatal": {schema.CheckAERFatal, 2}, "aer_dev_nonfatal": {schema.CheckAERNonFatal, 1}, "../aer_dev_fatal": {schema.CheckAERFatal, 3},
			},
		},
		"RAS, with one block in reset": {
			files: "-- " + dir + "/ras/umc_err_count --\nue: 5\nce: 70\n" +
				"-- " + dir + "/ras/ --\ngfx_err_count = Query currently inaccessible\nfeatures = ue: 1\n",
			counters: map[string]Counter{"ras/umc_err_count": {schema.CheckRAS, 5}},
		},
		"a count that is no number": {files: "-- " + dir + "/ --\naer_dev_fatal = TOTAL_ERR_FATAL -1\n"},
		"off the bus":               {files: "-- " + dir + "/config --\n" + ones + "\n", asked: true, unresponsive: true},
		"a VF in a guest":           {files: "-- " + dir + "/config --\n" + ones[:4] + strings.Repeat("\x00", 60) + "\n", asked: true},
		"asleep": {
			files: "-- " + dir + "/config --\n" + ones + "\n-- " + dir + "/ --\npower/runtime_status = suspended\nras/umc_err_count = ue: 1\n",
		},
		"asleep, but a suspect": {
			files:    "-- " + dir + "/config --\n" + ones + "\n-- " + dir + "/ --\npower/runtime_status = suspended\n",
			suspects: []string{card}, asked: true, unresponsive: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			root, err := sysfs.Open(machinetest.Write(t, t.TempDir(), "-- "+dir+"/ --\n@ /sys/bus/pci/devices\n"+test.files))
			if err != nil {
				t.Fatal(err)
			}
			features := *nfd.NewFeatures()
			features.Instances[schema.Accelerator] = nfd.NewInstanceFeatures(nfd.InstanceFeature{Attributes: map[string]string{"address": card}})
			if test.counters == nil {
				test.counters = map[string]Counter{}
			}
			want := Signals{Bus: map[string]bool{card: true}, Devices: map[string]Signal{card: {test.asked, test.unresponsive, test.counters}}}
			if diff := cmp.Diff(want, AskDevices(root, features, test.suspects)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
