package manifest

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
)

// ErrTemplate is in the error for a template of Helm or Jinja that is not rendered.
var ErrTemplate = errors.New("an unrendered template")

var (
	// yamlLine splits a line into its indentation with dashes, its key and its value.
	yamlLine = regexp.MustCompile(`^([\s-]*)(?:["']?([\w./-]+)["']?:(?:\s+|$))?(.*)`)
	// bareAction is an action where YAML wants a key or a value.
	bareAction = regexp.MustCompile(`(^|[\[,]|: )\s*\{[{%]`)
	// quotedText may be cut off by the end of the line.
	quotedText = regexp.MustCompile(`"(\\.|[^"\\])*"?|'[^']*'?`)
	// helmAction reads what only Helm has.
	helmAction = regexp.MustCompile(`\{\{[^}]*(\.(Values|Release|Chart|Capabilities)\b|\b(include|template) ")`)
	// topLevelItems marks what kubectl has printed, in which any action is only text.
	topLevelItems = regexp.MustCompile(`(?m)^items:`)
	topLevelKind  = regexp.MustCompile(`(?m)^kind:`)
)

// templateLine returns the first line which shows that a file is a template, or 0.
// The braces alone do not: a rule's labelsTemplate has them, and so may any text.
func templateLine(head []byte) int {
	if !bytes.Contains(head, []byte("{{")) && !bytes.Contains(head, []byte("{%")) {
		return 0
	}
	isManifest := topLevelKind.Match(head) && !topLevelItems.Match(head)
	const noText = 1 << 30
	textIndent := noText // lines that are indented further continue a text
	for i, line := range strings.Split(string(head), "\n") {
		parts := yamlLine.FindStringSubmatch(strings.TrimRight(line, " \t\r"))
		indent, key, value := len(parts[1]), parts[2], parts[3]
		if key == "" && (value == "" || value[0] == '#') {
			continue
		}
		helm := isManifest && helmAction.MatchString(value)
		if len(line)-len(strings.TrimLeft(line, " ")) > textIndent {
			if helm {
				return i + 1
			}
			continue
		}
		if strings.HasPrefix(value, "&") { // an anchor comes before the value
			_, value, _ = strings.Cut(value, " ")
		}
		ownTemplate := key == "labelsTemplate" || key == "varsTemplate"
		objectName := isManifest && (key == "name" || key == "namespace") && indent <= 4
		if helm || !ownTemplate && hasBareAction(value) || objectName && strings.Contains(value, "{{") {
			return i + 1
		}
		switch {
		case value == "" || strings.ContainsAny(value[:1], "#{["):
			textIndent = noText
		case key == "":
			textIndent = max(indent-2, 0) // an item of a list, whose dash comes before it
		default:
			textIndent = indent
		}
	}
	return 0
}

// hasBareAction reports whether a value is an action, or is in flow style and has one
// outside its quotes.
func hasBareAction(value string) bool {
	if !strings.HasPrefix(value, "{") && !strings.HasPrefix(value, "[") {
		return false
	}
	return bareAction.MatchString(quotedText.ReplaceAllString(value, "text"))
}
