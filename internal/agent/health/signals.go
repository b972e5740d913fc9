package health

import (
	"path"
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/host/pcibus"
	"github.com/nodeslice/nodeslice/internal/host/sysfs"
	"github.com/nodeslice/nodeslice/internal/schema"
)

const devicesDir = "sys/bus/pci/devices"

// Signals is what sysfs says of health beyond the features. The zero value means
// that nothing could be read.
type Signals struct {
	// Bus has the address of every PCI function.
	Bus     map[string]bool
	Devices map[string]Signal
}

// Signal is what one PCI function shows.
type Signal struct {
	// Asked is set if its configuration header was read, and Unresponsive if it did
	// not answer although the kernel still lists it.
	Asked, Unresponsive bool
	// Counters has those that could be read.
	Counters map[string]Counter
}

// Counter is a cumulative count of errors, and the reason to give if it rises.
type Counter struct {
	Reason string
	Count  uint64
}

// ReadSignals reads what the kernel has noted of the devices among the features.
// It touches no hardware, so a broken device cannot hold it up.
func ReadSignals(root *sysfs.Root, features nfd.Features) Signals {
	signals := Signals{Bus: map[string]bool{}, Devices: map[string]Signal{}}
	for _, address := range root.List(devicesDir) {
		signals.Bus[address] = true
	}
	for address := range instances(features) {
		if signals.Bus[address] {
			s := Signal{Counters: map[string]Counter{}}
			s.readAER(root, root.Follow(devicesDir+"/"+address))
			signals.Devices[address] = s
		}
	}
	return signals
}

// AskDevices is ReadSignals, and also reads from accelerators and NICs themselves.
// That would wake a sleeping one, so it is left alone unless it is a suspect.
func AskDevices(root *sysfs.Root, features nfd.Features, suspects []string) Signals {
	signals, devices := ReadSignals(root, features), instances(features)
	for address, s := range signals.Devices {
		dir := root.Follow(devicesDir + "/" + address)
		claimable := slices.ContainsFunc(devices[address], func(in Instance) bool { return in.Feature != schema.PCI })
		if slices.Contains(suspects, address) || claimable && root.String(dir+"/power/runtime_status") != "suspended" {
			s.readHeader(root, dir)
			s.readRAS(root, dir)
			signals.Devices[address] = s
		}
	}
	return signals
}

// offBus reports whether a PCI function is known to be gone.
func (s Signals) offBus(address string) bool {
	return address != "" && len(s.Bus) > 0 && !s.Bus[address]
}

// StillThere returns a copy of an earlier probe's features, without the devices
// that have since left the bus.
func (s Signals) StillThere(earlier nfd.Features) nfd.Features {
	features := *earlier.DeepCopy()
	for name, set := range features.Instances {
		set.Elements = slices.DeleteFunc(set.Elements, func(in nfd.InstanceFeature) bool {
			d := schema.Device{Feature: name, Elements: in.Attributes}
			return d.HealthKey() != "" && s.offBus(d.PCIFunction())
		})
		features.Instances[name] = set
	}
	return features
}

// readAER reads the files of Documentation/ABI/testing/sysfs-bus-pci-devices-aer.
// Correctable errors are routine, and left alone.
func (s *Signal) readAER(root *sysfs.Root, dir string) {
	s.add("aer_dev_fatal", schema.CheckAERFatal, root.String(dir+"/aer_dev_fatal"), "TOTAL_ERR_FATAL ")
	s.add("aer_dev_nonfatal", schema.CheckAERNonFatal, root.String(dir+"/aer_dev_nonfatal"), "TOTAL_ERR_NONFATAL ")
	// The end of a link that notices an error counts it, and after a fatal one the
	// kernel resets all that is below the port.
	if port := path.Dir(dir); pcibus.IsAddress(path.Base(port)) {
		s.add("../aer_dev_fatal", schema.CheckAERFatal, root.String(port+"/aer_dev_fatal"), "TOTAL_ERR_FATAL ")
	}
}

// readRAS reads amdgpu's uncorrectable errors, which it counts for each block.
func (s *Signal) readRAS(root *sysfs.Root, dir string) {
	for _, name := range root.List(dir + "/ras") {
		if strings.HasSuffix(name, "_err_count") {
			s.add("ras/"+name, schema.CheckRAS, root.String(dir+"/ras/"+name), "ue:")
		}
	}
}

// add takes a counter from the line of content that starts with prefix, if any.
func (s *Signal) add(name, reason, content, prefix string) {
	for line := range strings.Lines(content) {
		if number, ok := strings.CutPrefix(line, prefix); ok {
			if count := sysfs.ParseInt(strings.TrimSpace(number)); count >= 0 {
				s.Counters[name] = Counter{reason, uint64(count)}
			}
		}
	}
}

// readHeader looks whether the configuration header is nothing but ones, as it is
// when no device answers. The ids alone are so for any VF.
func (s *Signal) readHeader(root *sysfs.Root, dir string) {
	const header = 64 // all that can be read without CAP_SYS_ADMIN
	content, err := root.ReadFile(dir + "/config")
	s.Asked, s.Unresponsive = err == nil, strings.HasPrefix(content, strings.Repeat("\xff", header))
}
