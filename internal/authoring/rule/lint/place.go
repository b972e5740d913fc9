package lint

import "github.com/nodeslice/nodeslice/internal/input/manifest"

// place is a field of the object that is being checked. It becomes a line of the file
// only when there is something to report.
type place struct {
	path manifest.Path
	// textLine, if not 0, is a line of the field's text, counted from 1.
	textLine int
}

func (p place) field(keys ...string) place { return place{path: p.path.Field(keys...)} }
func (p place) item(i int) place           { return place{path: p.path.Item(i)} }
func (p place) within(line int) place      { return place{p.path, line} }

func (l *linter) locate(p place) manifest.Place {
	return l.object.Source.LocateLine(p.path, p.textLine)
}

// undecoded holds the paths at which, or below which, a value did not decode. Such a
// value has been reported as syntax, and what is left of it is not checked.
type undecoded struct{ at, below map[string]bool }

func undecodedPaths(problems []manifest.Problem) undecoded {
	u := undecoded{at: map[string]bool{}, below: map[string]bool{}}
	for _, problem := range problems {
		u.at[problem.Path.String()] = true
		for length := range len(problem.Path) {
			u.below[problem.Path[:length].String()] = true
		}
	}
	return u
}

// failedAt reports whether the value itself did not decode.
func (u undecoded) failedAt(p place) bool { return len(u.at) > 0 && u.at[p.path.String()] }

// failedIn reports whether the value, or any part of it, did not decode.
func (u undecoded) failedIn(p place) bool {
	return u.failedAt(p) || len(u.below) > 0 && u.below[p.path.String()]
}
