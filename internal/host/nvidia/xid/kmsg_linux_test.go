package xid

import (
	"fmt"
	"os"
	"syscall"
	"testing"
)

// Like /dev/kmsg, a packet socket gives one record for each read, and EAGAIN after the last.
func TestFollowingADevice(t *testing.T) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	kernel, follower := os.NewFile(uintptr(ends[0]), "kernel"), Follow("device")
	follower.device = os.NewFile(uintptr(ends[1]), "device")
	defer kernel.Close()
	defer follower.device.Close()
	for count := int64(1); count <= 2; count++ {
		fmt.Fprintf(kernel, "6,%d,1,-;usb 1-1: new device\n SUBSYSTEM=usb\n", 2*count)
		fmt.Fprintf(kernel, "4,%d,1,-;%s\n", 2*count+1, offBus)
		for range 2 {
			if log, err := follower.Read(); err != nil || len(log.Records) != 1 || log.Records[0].Count != count {
				t.Fatalf("after %d records: got %+v, %v", count, log, err)
			}
		}
	}
}
