package schema

// Every object that nodeslice makes has the label ManagedByLabel=ManagedBy.
const (
	ManagedByLabel = "app.kubernetes.io/managed-by"
	ManagedBy      = "nodeslice"
)
