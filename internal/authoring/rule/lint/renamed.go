package lint

// Successor says what to write for a feature that NFD once had, or that it has only
// as part of a label's name. It returns "" for any other.
func Successor(feature string) string {
	return map[string]string{
		"cpu.sgx":                   "write cpu.security, whose element is sgx.enabled",
		"cpu.se":                    "write cpu.security, whose element is se.enabled",
		"cpu.power":                 "write cpu.sst, whose element is bf.enabled",
		"iommu.enabled":             "match the element iommu_group/type of pci.device",
		"system.os_release":         "write system.osrelease",
		"network.sriov":             "match the element sriov_totalvfs or sriov_numvfs of network.device",
		"storage.nonrotationaldisk": "match the element rotational of storage.block",
	}[feature]
}
