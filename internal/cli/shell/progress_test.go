package shell

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		a := New(nil, nil, &screen)
		expect := func(after time.Duration, want string) {
			t.Helper()
			time.Sleep(after)
			synctest.Wait()
			a.progress.mutex.Lock()
			defer a.progress.mutex.Unlock()
			if got := screen.String(); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
			screen.Reset()
		}
		a.Progress("machines", 1, 9)
		expect(time.Minute, "") // this is no terminal

		a.progress.terminal = &screen
		a.Progress("machines", 1, 9)
		expect(999*time.Millisecond, "")
		a.Progress("machines", 2, 9)
		expect(time.Millisecond, eraseLine+"nodeslice: 2 of 9 machines")
		a.Notef("a note")
		expect(progressInterval, eraseLine+"nodeslice: a note\n"+eraseLine+"nodeslice: 2 of 9 machines")
		a.EndProgress()
		expect(time.Minute, eraseLine)
	})
}
