package lint

import (
	"slices"
	"strings"

	"github.com/nodeslice/nodeslice/internal/schema"
	"github.com/nodeslice/nodeslice/internal/text"
)

const cpuidFeature = "cpu.cpuid"

// flagList is the names that one of the two features of processor flags can have.
// Most flags are in both, under names that differ.
type flagList struct {
	feature, publisher string
	names              []string
	// meant maps a folded name to the names of this list that it may stand for.
	meant map[string][]string
}

// newFlagLists returns the lists of cpu.cpuid and of hw.isa, by feature.
func newFlagLists() map[string]*flagList {
	cpuid := newFlagList(cpuidFeature, "nfd-worker", schema.CPUIDFlags())
	isa := newFlagList(schema.ISA, "the kernel", schema.KernelFlags())
	for _, synonyms := range schema.FlagSynonyms() {
		for _, name := range synonyms {
			cpuid.addSpelling(name, synonyms[0])
			isa.addSpelling(name, synonyms[1])
		}
	}
	for _, list := range []*flagList{cpuid, isa} {
		for _, name := range list.names {
			list.addSpelling(name, name)
		}
	}
	return map[string]*flagList{cpuid.feature: cpuid, isa.feature: isa}
}

func newFlagList(feature, publisher string, names []string) *flagList {
	return &flagList{feature: feature, publisher: publisher, names: names, meant: map[string][]string{}}
}

func (f *flagList) addSpelling(spelling, name string) {
	if key := fold(spelling); !slices.Contains(f.meant[key], name) {
		f.meant[key] = append(f.meant[key], name)
	}
}

// fold leaves out what tools disagree on: case and punctuation.
func fold(name string) string { return strings.ReplaceAll(text.DNSLabel(name), "-", "") }

// checkFlag reports a name that is not on its list, and returns whether it is.
func (l *linter) checkFlag(at place, list *flagList, name string) bool {
	if slices.Contains(list.names, name) {
		return true
	}
	other := l.catalog.flagLists[cpuidFeature]
	if list == other {
		other = l.catalog.flagLists[schema.ISA]
	}
	// A later kernel may print more flags, and nfd-worker's are all known.
	severity, fix := Error, "look the flag up in a node's NodeFeature, or give that with -f"
	if meant := list.meant[fold(name)]; meant != nil {
		fix = "write " + strings.Join(meant, " or ")
	} else if meant := other.meant[fold(name)]; meant != nil {
		fix = "match " + meant[0] + " of " + other.feature
	} else if near, ok := nearest(name, list.names); ok {
		fix = "write " + near
	} else if list.feature == schema.ISA {
		severity = Warning
	}
	l.report(severity, at, "unknown-element", fix, "%s has no element %s: %s has no flag of that name", list.feature, name, list.publisher)
	return false
}
