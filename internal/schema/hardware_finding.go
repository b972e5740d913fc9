package schema

func hardwareFinding() Feature {
	return Feature{
		Name: FindingFeature, Shape: Instances, Identity: [][]string{{"check", "device"}},
		Meaning: "what is wrong with the machine, or worth knowing; never offered as a device",
		Elements: []Element{
			{Name: "check", Type: String, Scope: PerMoment, Meaning: "the check that found it", Example: CheckLinkNarrow, Values: CheckNames(Note)},
			{Name: "severity", Type: String, Scope: PerMoment, Meaning: "how bad it is", Example: string(Degraded), Values: []string{string(Note), string(Degraded), string(Failed)}},
			{Name: "device", Type: String, Scope: PerMoment, Meaning: "the part: a PCI address or ids, a DIMM's label, or a word such as memory", Example: "0000:3b:00.0"},
			{Name: "message", Type: String, Scope: PerMoment, Meaning: "one sentence for a person, with no count or time in it", Example: "The link of the GPU uses 8 of its 16 lanes."},
		},
	}
}
