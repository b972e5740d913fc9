package schema

// Worker returns the features that nfd-worker publishes.
func Worker() Table { return nil }
