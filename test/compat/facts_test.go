package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// facts is an output taken apart into values, each at a path such as
// spec.devices[gpu-0].attributes.model.string. A later release may have more.
type facts map[string]string

// factsOf reads JSON, or else lines of the form "path=value" or "path".
func factsOf(output []byte) facts {
	f := facts{}
	decoder := json.NewDecoder(bytes.NewReader(output))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) == nil {
		f.add("", value)
		return f
	}
	for line := range strings.Lines(string(output)) {
		path, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		f[path] = value
	}
	return f
}

func (f facts) add(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if isProse(key) {
				member = "some text"
			}
			f.add(strings.TrimPrefix(path+"."+key, "."), member)
		}
	case []any:
		// Items go by their names, so that a new one does not shift the others.
		seen := map[string]int{}
		for _, item := range value {
			name := itemName(item)
			if seen[name]++; seen[name] > 1 || name == "" {
				name += "#" + strconv.Itoa(seen[name])
			}
			f.add(path+"["+name+"]", item)
		}
	case string:
		// A slice's annotation holds JSON, which may grow too.
		var inner map[string]any
		if json.Unmarshal([]byte(value), &inner) == nil {
			f.add(path, inner)
		} else {
			f[path] = strconv.Quote(value)
		}
	default:
		f[path] = fmt.Sprint(value)
	}
}

// isProse reports whether a field is written for people, so that its wording may change.
func isProse(field string) bool {
	return slices.Contains([]string{"meaning", "example", "message", "fix"}, field)
}

// itemName tells an item of a list from the others, or is empty.
func itemName(item any) string {
	object, ok := item.(map[string]any)
	if !ok {
		return fmt.Sprint(item)
	}
	for _, field := range []string{"name", "address", "id", "key", "device"} {
		if name, ok := object[field].(string); ok {
			return name
		}
	}
	for _, field := range []string{"metadata", "attributes"} {
		if inner, ok := object[field].(map[string]any); ok {
			return itemName(inner)
		}
	}
	return ""
}

// lostFrom describes each recorded fact that is missing from now, or differs there.
func (f facts) lostFrom(now facts) (losses []string) {
	for path, was := range f {
		switch is, ok := now[path]; {
		case !ok:
			losses = append(losses, path+" is gone")
		case is != was:
			losses = append(losses, fmt.Sprintf("%s was %s, is %s", path, was, is))
		}
	}
	slices.Sort(losses)
	return losses
}
