package schema

// The elements that code outside their source reads. An element that only its
// source and the table know needs no constant.
const (
	ElemAddress      = "address"
	ElemClass        = "class"
	ElemController   = "controller"
	ElemDevice       = "device"
	ElemDeviceName   = "device_name"
	ElemDeviceNodes  = "device_nodes"
	ElemDriver       = "driver"
	ElemHealth       = "health"
	ElemHealthReason = "health_reason"
	ElemID           = "id"
	ElemIndex        = "index"
	ElemKind         = "kind"
	ElemLocator      = "locator"
	ElemModel        = "model"
	ElemName         = "name"
	ElemNUMANode     = "numa_node"
	ElemParent       = "parent"
	ElemParentKind   = "parent_kind"
	ElemPhysFn       = "physfn"
	ElemPort         = "port"
	ElemPortState    = "port_state"
	ElemSlot         = "slot"
	ElemUUID         = "uuid"
	ElemVendor       = "vendor"
)
