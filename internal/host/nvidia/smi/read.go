package smi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/nodeslice/nodeslice/internal/text"
)

// ReadFile reads a report, and returns when the file was written.
func ReadFile(name string) (Report, time.Time, error) {
	file, err := os.Open(name)
	if err != nil {
		return Report{}, time.Time{}, fmt.Errorf("%s: %w", name, errors.Unwrap(err))
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Report{}, time.Time{}, err
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return Report{}, time.Time{}, err
	}
	report, err := Parse(data)
	if err != nil {
		return Report{}, time.Time{}, fmt.Errorf("%s: %w", name, err)
	}
	return report, info.ModTime(), nil
}

// Run runs the nvidia-smi in $PATH, and kills it when the context ends. One that
// is stuck in the driver cannot be killed, and then Run does not return either.
func Run(ctx context.Context) (Report, error) {
	var stdout, stderr limitedBuffer
	cmd := exec.CommandContext(ctx, "nvidia-smi", "-q", "-x")
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = time.Second // a wrapper's child may keep the pipes open
	runErr := cmd.Run()
	// With one GPU lost it fails, but may still describe the others.
	report, err := Parse(stdout.data)
	switch {
	case err == nil:
		return report, nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case cmd.Process == nil:
		return Report{}, runErr // it names the program
	case runErr != nil && !errors.Is(err, errTooLarge):
		said, _, _ := strings.Cut(strings.TrimSpace(string(stderr.data)+"\n"+string(stdout.data)), "\n")
		err = fmt.Errorf("%w: %q", runErr, text.Cut(said, 200))
	}
	return Report{}, fmt.Errorf("nvidia-smi: %w", err)
}

// limitedBuffer refuses more once it is past MaxBytes.
type limitedBuffer struct{ data []byte }

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if len(b.data) > MaxBytes {
		return 0, errTooLarge
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
