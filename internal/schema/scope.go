package schema

// Scope says what an element's value depends on, and so whether two devices of
// the same make can differ in it.
type Scope int

// The scopes of elements.
const (
	// PerModel is the same on all devices of one make that are set up alike.
	PerModel Scope = iota
	// PerPlace says where the device is. It differs within a machine, but not
	// between two machines of one type.
	PerPlace
	// PerMoment changes while the machine runs.
	PerMoment
	// PerHost depends on the host's pci.ids, on the order in which its kernel
	// numbered things, or on another device.
	PerHost
	// PerUnit belongs to one piece of hardware, as a serial number does.
	PerUnit
)

// Scope returns the scope of a feature's element. An element of a feature that the
// table does not know is taken to mean what it does in nodeslice's own features.
func (t Table) Scope(feature string, shape Shape, element string) Scope {
	if declared, ok := t.Feature(feature, shape); ok {
		row, _ := declared.Element(element)
		return row.Scope
	}
	for _, declared := range t {
		if row, ok := declared.Element(element); ok && row.Name == element && declared.Shape == Instances {
			return row.Scope
		}
	}
	return PerModel
}
