package nvidia

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/nodeslice/nodeslice/internal/host/nvidia/xid"
	"github.com/nodeslice/nodeslice/internal/host/reading"
	"github.com/nodeslice/nodeslice/source"
)

// KernelLog is the source that finds Xids in the kernel's log. Each probe reads only
// what was added since the one before. It must not be copied.
type KernelLog struct {
	// From is /dev/kmsg or a file. If it is empty, the source reads only what a
	// snapshot holds.
	From string

	once     sync.Once
	follower *xid.Follower
}

// Name implements source.Source.
func (*KernelLog) Name() string { return "kernel-log" }

// Discover implements source.Source.
func (s *KernelLog) Discover(_ context.Context, host *source.Host) (nfd.Features, error) {
	snapshot := kept{host, s.Name()}
	var log xid.Log
	var err error
	switch {
	case (s.From == "" || s.From == xid.Kmsg) && snapshot.exists():
		log, err = parseKeptLog(snapshot)
	case s.From == "":
		return nfd.Features{}, nil
	default:
		s.once.Do(func() { s.follower = xid.Follow(s.From) })
		log, err = s.follower.Read()
	}
	if err != nil {
		host.Readings.KernelLog = &reading.KernelLog{Unavailable: snapshot.fail(err)}
		return nfd.Features{}, nil
	}
	host.Readings.KernelLog = &reading.KernelLog{Records: log.Records, Unmarked: log.Unmarked}
	snapshot.write(func() string {
		encoded, _ := json.Marshal(log) // strings and numbers always marshal
		return string(encoded) + "\n"
	})
	if log.Unmarked {
		host.Notef("%s has no Xid, and does not look like a kernel's log: it is empty, or its lines have no times", cmp.Or(s.From, snapshot.file()))
	}
	if log.PassedOver > 0 {
		host.Notef("passed over lines of the kernel's log that name an Xid, but are not the kernel's own report of one")
	}
	return nfd.Features{}, nil
}

func parseKeptLog(snapshot kept) (xid.Log, error) {
	content, err := snapshot.read()
	if err != nil {
		return xid.Log{}, err
	}
	log, err := xid.Unmarshal([]byte(content))
	if err != nil {
		return log, fmt.Errorf("%s: %w", snapshot.file(), err)
	}
	return log, nil
}
