package render

import (
	"strings"
)

// minFlexible is the least that is left of a column that gets shortened.
const minFlexible = 16

type cell struct{ words, style string }

// column says how to fill one column from a row's elements.
type column struct {
	title string
	cell  func(elements) cell
	// flexible marks the one column that is shortened to fit a terminal.
	flexible bool
}

func element(title, name string) column {
	return computed(title, func(e elements) string { return e.get(name) })
}

func computed(title string, words func(elements) string) column {
	return column{title: title, cell: func(e elements) cell { return cell{words: words(e)} }}
}

func (c column) flex() column {
	c.flexible = true
	return c
}

// grid aligns rows under their titles. It leaves out a column that is empty.
func (s Screen) grid(rows []elements, columns ...column) string {
	if len(rows) == 0 {
		return ""
	}
	var cells [][]cell // by column, with the title first
	var widths []int
	total, flexible := 0, -1
	for _, c := range columns {
		list, widest := []cell{{c.title, bold}}, 0
		for _, row := range rows {
			list = append(list, c.cell(row))
			widest = max(widest, width(list[len(list)-1].words))
		}
		if widest == 0 {
			continue
		}
		if c.flexible {
			flexible = len(cells)
		}
		cells, widths = append(cells, list), append(widths, max(widest, width(c.title)))
		total += widths[len(widths)-1] + 2
	}
	if over := total - 2 - s.Width; s.Width > 0 && over > 0 && flexible >= 0 {
		widths[flexible] = min(widths[flexible], max(widths[flexible]-over, minFlexible))
	}

	var out strings.Builder
	for row := range len(rows) + 1 {
		var line string
		for i, list := range cells {
			words := shorten(list[row].words, widths[i])
			if words == "" {
				words = "-"
			}
			line += s.paint(list[row].style, words) + strings.Repeat(" ", widths[i]-width(words)+2)
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}
