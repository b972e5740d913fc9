// Package cputopo reads which CPUs are online and how they form cores and
// packages, once for all sources.
package cputopo

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"

	"github.com/nodeslice/nodeslice/internal/host/sysfs"
)

// Dir holds a directory for each CPU.
const Dir = "sys/devices/system/cpu"

// Topology describes the online CPUs. What cannot be told is empty.
type Topology struct {
	Online cpuset.CPUSet
	// Offline counts the CPUs that are there and switched off.
	Offline int
	// Cores holds the online threads of each core.
	Cores    []cpuset.CPUSet
	Packages []Package
	// Info is proc/cpuinfo.
	Info string
}

// Package is one socket.
type Package struct {
	// ID is the kernel's number, or -1 where it has none.
	ID   int64
	CPUs cpuset.CPUSet
}

// CPUDir returns the directory of one CPU.
func CPUDir(cpu int) string {
	return Dir + "/cpu" + strconv.Itoa(cpu)
}

// Read reads sysfs or, in a capture that lacks it, proc/cpuinfo.
func Read(root *sysfs.Root) *Topology {
	t := &Topology{Info: root.String("proc/cpuinfo")}
	present := root.Numbered(Dir, "cpu")
	t.Online = online(root, present)
	if t.Online.IsEmpty() {
		t.readInfo()
		return t
	}
	t.Offline = max(len(present)-t.Online.Size(), 0)

	t.Cores, t.Packages = t.readCores(root), t.readPackages(root)
	if len(t.Cores) == 0 {
		t.Cores, _ = fromInfo(t.Info, t.Online)
	}
	if len(t.Packages) == 0 {
		_, t.Packages = fromInfo(t.Info, t.Online)
	}
	return t
}

// readCores goes by the sets of siblings, since core_id can repeat within a package.
// Only where there are none does it go by ids.
func (t *Topology) readCores(root *sysfs.Root) []cpuset.CPUSet {
	cores, unplaced := t.siblings(root, "thread_siblings", "core_cpus")
	if len(cores) > 0 {
		for _, cpu := range unplaced {
			cores = append(cores, cpuset.New(cpu))
		}
		return cores
	}
	byID := map[[2]int64]int{}
	for _, cpu := range unplaced {
		id := [2]int64{packageID(root, cpu), root.Int(CPUDir(cpu) + "/topology/core_id")}
		if id[1] < 0 {
			return nil
		}
		if _, seen := byID[id]; !seen {
			byID[id] = len(cores)
			cores = append(cores, cpuset.New())
		}
		cores[byID[id]] = cores[byID[id]].Union(cpuset.New(cpu))
	}
	return cores
}

// readPackages goes by the sets of siblings, since the id can be -1, and joins those
// with the same id: some kernels list only a die's CPUs as siblings, or none.
func (t *Topology) readPackages(root *sysfs.Root) []Package {
	sets, unplaced := t.siblings(root, "core_siblings", "package_cpus")
	var unknown []int
	withID := map[int64][]int{}
	for _, cpu := range unplaced {
		if id := packageID(root, cpu); id >= 0 {
			withID[id] = append(withID[id], cpu)
		} else {
			unknown = append(unknown, cpu)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(withID)) {
		sets = append(sets, cpuset.New(withID[id]...))
	}

	var packages []Package
	byID := map[int64]int{}
	for _, cpus := range sets {
		id := packageID(root, cpus.List()[0])
		if i, seen := byID[id]; seen && id >= 0 {
			packages[i].CPUs = packages[i].CPUs.Union(cpus)
			continue
		}
		byID[id] = len(packages)
		packages = append(packages, Package{id, cpus})
	}
	// A CPU without a topology is no evidence of another socket.
	if len(packages) == 1 {
		packages[0].CPUs = packages[0].CPUs.Union(cpuset.New(unknown...))
	}
	return packages
}

func packageID(root *sysfs.Root, cpu int) int64 {
	return root.Int(CPUDir(cpu) + "/topology/physical_package_id")
}

func online(root *sysfs.Root, present []int) cpuset.CPUSet {
	if cpus, ok := root.CPUList(Dir + "/online"); ok && !cpus.IsEmpty() {
		if len(present) == 0 {
			return cpus
		}
		return cpus.Intersection(cpuset.New(present...))
	}
	// A CPU that cannot be switched off has no online file, and one that is off
	// has no topology.
	var on, withTopology []int
	for _, cpu := range present {
		if root.String(CPUDir(cpu)+"/online") == "0" {
			continue
		}
		on = append(on, cpu)
		if root.Has(CPUDir(cpu) + "/topology") {
			withTopology = append(withTopology, cpu)
		}
	}
	if len(withTopology) > 0 {
		return cpuset.New(withTopology...)
	}
	return cpuset.New(on...)
}

// siblings partitions the online CPUs by a topology file, which has an old and a
// new name. It reads one file for each set. It also returns the CPUs that neither
// have the file nor are named by a sibling.
func (t *Topology) siblings(root *sysfs.Root, names ...string) (sets []cpuset.CPUSet, unplaced []int) {
	placed := map[int]bool{}
	online := t.Online.List()
	for _, cpu := range online {
		for _, name := range names {
			if placed[cpu] {
				break
			}
			file := CPUDir(cpu) + "/topology/" + name
			siblings, _ := root.CPUs(file+"_list", file)
			if !siblings.Contains(cpu) {
				continue
			}
			var members []int
			for _, sibling := range siblings.UnsortedList() {
				if t.Online.Contains(sibling) && !placed[sibling] {
					placed[sibling] = true
					members = append(members, sibling)
				}
			}
			sets = append(sets, cpuset.New(members...))
		}
	}
	return sets, slices.DeleteFunc(online, func(cpu int) bool { return placed[cpu] })
}

func (t *Topology) readInfo() {
	var cpus []int
	for block := range strings.SplitSeq(t.Info, "\n\n") {
		if cpu := sysfs.ParseInt(sysfs.Fields(block, ":")["processor"]); cpu >= 0 {
			cpus = append(cpus, int(cpu))
		}
	}
	t.Online = cpuset.New(cpus...)
	t.Cores, t.Packages = fromInfo(t.Info, t.Online)
}

// fromInfo groups CPUs by the ids that x86 has in proc/cpuinfo.
func fromInfo(info string, online cpuset.CPUSet) (cores []cpuset.CPUSet, packages []Package) {
	type core struct{ pkg, id int64 }
	var coreOrder []core
	var packageOrder []int64
	inCore, inPackage := map[core][]int{}, map[int64][]int{}
	for block := range strings.SplitSeq(info, "\n\n") {
		fields := sysfs.Fields(block, ":")
		cpu := int(sysfs.ParseInt(fields["processor"]))
		c := core{sysfs.ParseInt(fields["physical id"]), sysfs.ParseInt(fields["core id"])}
		if !online.Contains(cpu) || c.pkg < 0 || c.id < 0 {
			continue
		}
		if inCore[c] == nil {
			coreOrder = append(coreOrder, c)
		}
		if inPackage[c.pkg] == nil {
			packageOrder = append(packageOrder, c.pkg)
		}
		inCore[c], inPackage[c.pkg] = append(inCore[c], cpu), append(inPackage[c.pkg], cpu)
	}
	for _, c := range coreOrder {
		cores = append(cores, cpuset.New(inCore[c]...))
	}
	for _, id := range packageOrder {
		packages = append(packages, Package{id, cpuset.New(inPackage[id]...)})
	}
	return cores, packages
}

// Field returns the first value of a key in proc/cpuinfo, or "".
func (t *Topology) Field(key string) string {
	for line := range strings.Lines(t.Info) {
		if rest, ok := strings.CutPrefix(line, key); ok {
			if value, ok := strings.CutPrefix(strings.TrimLeft(rest, " \t"), ":"); ok {
				return strings.TrimSpace(value)
			}
		}
	}
	return ""
}
