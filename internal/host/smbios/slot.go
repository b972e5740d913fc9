package smbios

import "fmt"

// The offsets of fields in a system slot.
const (
	slotNameAt     = 0x04
	slotUsageAt    = 0x07
	slotDomainAt   = 0x0d
	slotBusAt      = 0x0f
	slotFunctionAt = 0x10
)

// Values of the field for usage.
const (
	slotEmpty = 3
	slotInUse = 4
)

const addressFormat = "%04x:%02x:%02x.%x"

// Slot is an expansion slot.
type Slot struct {
	// Name is what is printed on the board or the chassis.
	Name string
	// Address is that of the card or, with some firmware, of the port above it.
	Address string
}

// readSlot passes over empty slots, whose addresses may by now be another card's.
func readSlot(r record) (Slot, bool) {
	domain, bus, function := r.number(slotDomainAt, 2), r.number(slotBusAt, 1), r.number(slotFunctionAt, 1)
	slot := Slot{Name: r.text(slotNameAt), Address: fmt.Sprintf(addressFormat, domain, bus, function>>3, function&7)}
	// All ones mean that there is no address, and firmware also leaves all zeros.
	hasAddress := (bus != 0xff || function != 0xff) && domain|bus|function != 0
	return slot, hasAddress && slot.Name != "" && r.number(slotUsageAt, 1) != slotEmpty
}

func (s Slot) record() *record {
	r := newRecord(typeSlot, slotFunctionAt+1)
	r.setText(slotNameAt, s.Name)
	r.setNumber(slotUsageAt, 1, slotInUse)
	var domain, bus, device, function int64
	if _, err := fmt.Sscanf(s.Address, addressFormat, &domain, &bus, &device, &function); err == nil {
		r.setNumber(slotDomainAt, 2, domain)
		r.setNumber(slotBusAt, 1, bus)
		r.setNumber(slotFunctionAt, 1, device<<3|function)
	}
	return r
}
