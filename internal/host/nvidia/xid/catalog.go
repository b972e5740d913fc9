package xid

// Action is what NVIDIA's catalog of Xids, of October 2025, wants done.
type Action int

// The actions, from the least to the most.
const (
	// Nothing is for an event that only informs, or that the catalog lacks.
	Nothing Action = iota
	// RestartApplication is for a fault that ends a program and leaves the GPU usable.
	RestartApplication
	Reset
	Reboot
)

const (
	codeOffBus   = 79
	codeRecovery = 154
)

func isNVLink5(code int) bool { return 144 <= code && code <= 150 }

// Explain returns what an event calls for, and what it means if that is known.
func (e Event) Explain() (Action, string) {
	switch {
	case e.Switch && e.Fatal:
		return Reset, "a fatal NVSwitch error"
	case e.Switch:
		return Nothing, "a non-fatal NVSwitch error"
	case isNVLink5(e.Code) && e.Fatal:
		return Reset, "a fatal NVLink error"
	case isNVLink5(e.Code):
		return Nothing, "a non-fatal NVLink error"
	case e.Code == codeRecovery:
		return explainRecovery(e.Recovery)
	}
	switch e.Code {
	case codeOffBus:
		return Reboot, "the GPU fell off the bus"
	case 151:
		return Reboot, "a failed key rotation"
	case 46:
		return Reset, "the GPU stopped processing"
	case 48:
		return Reset, "a double-bit ECC error"
	case 62:
		return Reset, "a halted micro-controller"
	case 64:
		return Reset, "bad memory that could not be remapped"
	case 74, 136, 155:
		return Reset, "an NVLink error"
	case 95:
		return Reset, "an uncontained memory error"
	case 109:
		return Reset, "a context switch that timed out"
	case 110:
		return Reset, "a security fault"
	case 119, 120:
		return Reset, "a failure of the GPU's system processor"
	case 140:
		return Reset, "an unrecovered ECC error"
	case 143:
		return Reset, "a failed initialization"
	case 156:
		return Reset, "a resource that had to be retired"
	case 158:
		return Reset, "a fatal timeout"
	case 94:
		return RestartApplication, "a contained memory error"
	case 8, 11, 13, 25, 31, 32, 43, 68, 69:
		return RestartApplication, "an application's fault"
	case 45:
		return Nothing, "the cleanup after an earlier error or a killed program"
	case 63:
		return Nothing, "bad memory that is remapped at the next reset"
	case 92:
		return Nothing, "a high rate of corrected ECC errors"
	}
	return Nothing, ""
}

// explainRecovery knows the numbers of NVML's nvmlDeviceGpuRecoveryAction_t.
func explainRecovery(action int) (Action, string) {
	switch action {
	case 1, 4: // reset; drain and reset
		return Reset, "the driver's call for a reset"
	case 2:
		return Reboot, "the driver's call for a reboot"
	}
	return Nothing, "a change of the driver's recovery action"
}
