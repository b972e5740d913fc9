package diff

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/schema"
)

// maxBaselines bounds the work for each group, however many there are.
const maxBaselines = 8

// Comparison sorts machines into groups with the same hardware. It keeps the
// features of only one machine of each group.
type Comparison struct {
	exact    bool
	table    schema.Table
	machines int
	groups   []*Group
	byDigest map[[sha256.Size]byte][]*Group
}

// Group is machines with the same hardware.
type Group struct {
	Nodes []string `json:"nodes"`
	// ComparedWith is a node of the first group or of a larger one, and
	// Changes leads from there to here. The first group has neither.
	ComparedWith string   `json:"comparedWith,omitempty"`
	Changes      []Change `json:"changes,omitempty"`

	machine machine
}

// Report is the result of a comparison.
type Report struct {
	// Groups has the largest first, and equal ones in the order of input.
	Groups []*Group `json:"groups"`
}

// Differs reports whether the machines count as different. Two groups without changes
// do not, since one was only read more fully. Three always do, since two of them may
// differ in what the group that they were compared with lacks.
func (r Report) Differs() bool {
	return len(r.Groups) > 2 || len(r.Groups) == 2 && len(r.Groups[1].Changes) > 0
}

// New starts a comparison. An exact one also counts what differs between
// machines of the same make, such as UUIDs, and features other than hardware.
func New(exact bool) *Comparison {
	return &Comparison{exact: exact, table: schema.Builtin(), byDigest: map[[sha256.Size]byte][]*Group{}}
}

// Add adds a machine.
func (c *Comparison) Add(name string, spec nfd.NodeFeatureSpec) {
	c.AddPrepared(c.Prepare(name, spec))
}

// Prepared is a machine that is ready to be added.
type Prepared struct {
	name    string
	machine machine
	digest  [sha256.Size]byte
}

// Prepare does the slow part of Add. It is safe for concurrent use.
func (c *Comparison) Prepare(name string, spec nfd.NodeFeatureSpec) Prepared {
	m := c.newMachine(spec)
	return Prepared{name, m, c.digest(m)}
}

// AddPrepared puts a machine into its group, and returns that.
func (c *Comparison) AddPrepared(p Prepared) *Group {
	c.machines++
	for _, group := range c.byDigest[p.digest] {
		if c.sameMemory(group.machine, p.machine) {
			group.Nodes = append(group.Nodes, p.name)
			return group
		}
	}
	group := &Group{Nodes: []string{p.name}, machine: p.machine}
	c.groups = append(c.groups, group)
	c.byDigest[p.digest] = append(c.byDigest[p.digest], group)
	return group
}

// Machines counts the machines that were added.
func (c *Comparison) Machines() int { return c.machines }

// digest covers everything that must be equal within a group.
func (c *Comparison) digest(m machine) [sha256.Size]byte {
	var content []byte
	for _, k := range slices.SortedFunc(maps.Keys(m), compareKeys) {
		content = fmt.Appendf(content, "\n%q %s %q", k.feature, k.shape, k.device)
		for _, name := range slices.Sorted(maps.Keys(m[k])) {
			if !c.ignored(k, name) && !c.approximate(k, name) {
				content = fmt.Appendf(content, " %q=%q", name, m[k][name])
			}
		}
	}
	return sha256.Sum256(content)
}

// sameMemory compares what the digest leaves out.
func (c *Comparison) sameMemory(a, b machine) bool {
	for k := range a {
		if (k.feature == schema.Memory || k.feature == schema.NUMA) && len(c.elementChanges(k, a[k], b[k])) > 0 {
			return false
		}
	}
	return true
}

// Report compares each group with the most similar of the larger ones, so that a
// GPU node that lost a card is set against GPU nodes, even if most nodes have none.
func (c *Comparison) Report() Report {
	groups := slices.Clone(c.groups)
	slices.SortStableFunc(groups, func(a, b *Group) int { return len(b.Nodes) - len(a.Nodes) })
	largestOfModel := map[string]*Group{}
	for i, group := range groups {
		baselines := groups[:min(i, maxBaselines)]
		// In a fleet of many models, a group's own may not be among the largest.
		if model := group.machine.model(); largestOfModel[model] == nil {
			largestOfModel[model] = group
		} else {
			baselines = append(slices.Clip(baselines), largestOfModel[model])
		}
		for j, baseline := range baselines {
			if j > 0 && len(baseline.Nodes) == len(group.Nodes) {
				continue
			}
			if changes := c.changes(baseline.machine, group.machine); j == 0 || len(changes) < len(group.Changes) {
				group.ComparedWith, group.Changes = baseline.Nodes[0], changes
			}
		}
	}
	return Report{Groups: groups}
}

// model names the machine's product and processor.
func (m machine) model() string {
	system, cpu := m[key{feature: schema.System, shape: schema.Attributes}], m[key{feature: schema.CPU, shape: schema.Attributes}]
	return system["product"] + "\n" + cpu["model_name"]
}
