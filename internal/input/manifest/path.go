package manifest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nodeslice/nodeslice/internal/text"
)

// Path leads from an object to a value in it. Each step is ".key" or "[index]", and
// the empty path is the object itself.
type Path []string

// Field returns the path of a key of the mapping at p, and so on for further keys.
func (p Path) Field(keys ...string) Path {
	p = slices.Clip(p)
	for _, key := range keys {
		p = append(p, "."+key)
	}
	return p
}

// Item returns the path of an item of the list at p.
func (p Path) Item(index int) Path {
	return append(slices.Clip(p), "["+strconv.Itoa(index)+"]")
}

// EndsWith reports whether the last steps are these keys.
func (p Path) EndsWith(keys ...string) bool {
	return len(p) >= len(keys) && slices.Equal(p[len(p)-len(keys):], Path{}.Field(keys...))
}

// String writes the path as in spec.rules[0].name, and cuts a very long one.
func (p Path) String() string {
	return text.Cut(strings.TrimPrefix(strings.Join(p, ""), "."), 300)
}
