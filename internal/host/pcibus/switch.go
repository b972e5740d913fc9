package pcibus

// InnerSwitch returns the upstream port of the switch nearest to the function, if
// that switch is below another one. Otherwise it returns "".
func (d *Device) InnerSwitch() string {
	var above []*Device
	for bridge := d.Card().Parent; bridge != nil; bridge = bridge.Parent {
		above = append(above, bridge)
	}
	// From the top come the root port, and then two ports for each switch.
	inner := ""
	for upstream := len(above) - 4; upstream >= 1; upstream -= 2 {
		inner = above[upstream].Address
	}
	return inner
}
