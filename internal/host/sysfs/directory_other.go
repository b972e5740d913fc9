//go:build !linux

package sysfs

func accelerate(d directory) tree { return d }
