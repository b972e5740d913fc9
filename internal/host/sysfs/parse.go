package sysfs

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"
)

// MaxCPUs is the largest NR_CPUS that the kernel can be built with. It bounds
// the cost of a range such as 0-4000000000.
const MaxCPUs = 8192

// Compare orders names by length and then by bytes, which puts cpu2 before cpu10
// and PCI addresses in numeric order.
func Compare(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// ParseInt returns a decimal number, or -1 for anything else or anything negative.
func ParseInt(s string) int64 {
	return parse(s, 10)
}

// ParseHex is ParseInt for hexadecimal, with or without 0x.
func ParseHex(s string) int64 {
	return parse(strings.TrimPrefix(s, "0x"), 16)
}

func parse(s string, base int) int64 {
	if s == "" {
		return -1
	}
	n, err := strconv.ParseUint(s, base, 63)
	if err != nil {
		return -1
	}
	return int64(n)
}

// Scale multiplies a number by its unit. Unknown stays -1, and so does an overflow.
func Scale(n, unit int64) int64 {
	if n < 0 || n > math.MaxInt64/unit {
		return -1
	}
	return n * unit
}

// Fields splits lines of the form "key<separator>value". The first of equal keys wins.
func Fields(content, separator string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(content) {
		key, value, ok := strings.Cut(line, separator)
		key = strings.TrimSpace(key)
		if _, seen := fields[key]; ok && !seen {
			fields[key] = strings.TrimSpace(value)
		}
	}
	return fields
}

// CPUList reads a list such as "0-3,8". It reports false if there is none.
func (r *Root) CPUList(name string) (cpuset.CPUSet, bool) {
	content, err := r.ReadFile(name)
	if err != nil {
		return cpuset.CPUSet{}, false
	}
	return ParseCPUList(content)
}

// ParseCPUList is CPUList for text.
func ParseCPUList(content string) (cpuset.CPUSet, bool) {
	var cpus []int
	for part := range strings.FieldsFuncSeq(strings.Trim(content, " \r\n\x00"), func(r rune) bool { return r == ',' }) {
		from, to, isRange := strings.Cut(part, "-")
		first, last := ParseInt(from), ParseInt(from)
		if isRange {
			last = ParseInt(to)
		}
		if first < 0 || last < first || last >= MaxCPUs || len(cpus) > MaxCPUs {
			return cpuset.CPUSet{}, false
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, int(cpu))
		}
	}
	return cpuset.New(cpus...), true
}

// CPUs reads a set of CPUs from a list or, as old kernels have nothing else, from
// a mask such as "00ff,00000000".
func (r *Root) CPUs(list, mask string) (cpuset.CPUSet, bool) {
	if cpus, ok := r.CPUList(list); ok {
		return cpus, true
	}
	return ParseMask(strings.Split(r.String(mask), ","))
}

// ParseMask reads a set of CPUs from hexadecimal words of 32 bits, the highest first.
func ParseMask(words []string) (cpuset.CPUSet, bool) {
	if len(words) > MaxCPUs/32 {
		return cpuset.CPUSet{}, false
	}
	var cpus []int
	for i, word := range words {
		bits := ParseHex(word)
		if bits < 0 {
			return cpuset.CPUSet{}, false
		}
		for cpu := 32 * (len(words) - 1 - i); bits != 0; cpu, bits = cpu+1, bits>>1 {
			if bits&1 != 0 {
				cpus = append(cpus, cpu)
			}
		}
	}
	return cpuset.New(cpus...), true
}
