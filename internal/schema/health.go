package schema

// The values of "health_reason" that only the agent can give, since they take
// more than one look at a device.
const (
	ReasonGone         = "gone"
	ReasonUnresponsive = "unresponsive"
	ReasonAERFatal     = "aer-fatal"
	ReasonAERNonFatal  = "aer-nonfatal"
	ReasonRAS          = "ras-uncorrectable"
)

// FailureReasons lists the reasons that go with the health "failed".
func FailureReasons() []string {
	return []string{
		ReasonGone, ReasonUnresponsive, ReasonAERFatal, ReasonAERNonFatal, ReasonRAS,
		// What drivers say of their devices: see source/accelerator.
		"disabled", "malfunction", "needs-reset", "excluded", "halted", "survivability-mode",
	}
}
