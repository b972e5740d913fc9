package sysfs

// Keep adds a file to a recording, for what a source has read from outside the
// root. If the root is not being recorded, it does not ask for the content.
func (r *Root) Keep(name string, content func() string) {
	if recording, ok := r.tree.(*Recording); ok {
		remember(recording, recording.files, name, content(), true)
	}
}
