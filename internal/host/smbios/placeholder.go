package smbios

import (
	"slices"
	"strings"
)

// IsPlaceholder reports whether the maker left a text as the firmware kit had it.
func IsPlaceholder(text string) bool {
	return slices.Contains([]string{
		"to be filled by o.e.m.", "default string", "not specified", "not applicable", "not available", "none", "n/a", "o.e.m.", "unknown",
		"system manufacturer", "system product name", "system serial number", "no dimm",
	}, strings.ToLower(text))
}
