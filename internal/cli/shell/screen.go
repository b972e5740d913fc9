package shell

import (
	"os"

	"golang.org/x/term"

	"github.com/nodeslice/nodeslice/internal/machine/render"
)

// Screen describes standard output. Its width is 0 unless it is a terminal.
func (a *App) Screen() render.Screen {
	file, ok := a.Stdout.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return render.Screen{}
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	if width <= 0 { // as on a serial console
		width = 80
	}
	return render.Screen{Width: width, Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// IsTerminal reports whether a stream, such as App.Stdin, is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
