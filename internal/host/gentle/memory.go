package gentle

import "maps"

// Memory is what devices said while they could be asked. The agent stores it.
type Memory struct {
	// Files holds contents by path. Paths can change at a reboot.
	Files map[string]string `json:"files,omitempty"`
	// Models holds the names that drivers gave, by PCI ids. They hold for ever.
	Models map[string]string `json:"models,omitempty"`
}

func (m Memory) clone() Memory {
	return Memory{maps.Clone(m.Files), maps.Clone(m.Models)}
}

// Memory returns a copy of what the reader remembers.
func (r *Reader) Memory() Memory {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.memory.clone()
}

// Restore adds what an earlier process remembered. What this one has read is newer.
func (r *Reader) Restore(m Memory) {
	r.mu.Lock()
	defer r.mu.Unlock()
	own := r.memory
	r.memory = m.clone()
	for name, content := range own.Files {
		store(&r.memory.Files, name, content)
	}
	for ids, name := range own.Models {
		store(&r.memory.Models, ids, name)
	}
}

// ForgetFiles drops what a reboot makes void.
func (r *Reader) ForgetFiles() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.memory.Files = nil
}

// LearnModel notes the name that a driver gives to the devices with some ids.
func (r *Reader) LearnModel(ids, name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	store(&r.memory.Models, ids, name)
}

// Model returns the name that was last learnt for some ids, or "".
func (r *Reader) Model(ids string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.memory.Models[ids]
}

func (r *Reader) remember(name, content string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	store(&r.memory.Files, name, content)
}

func (r *Reader) recall(name string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.memory.Files[name]
}

// store sets a key, or deletes it if the value is empty.
func store(m *map[string]string, key, value string) {
	if value == "" {
		delete(*m, key)
		return
	}
	if *m == nil {
		*m = map[string]string{}
	}
	(*m)[key] = value
}
