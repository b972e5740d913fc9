package sysfs

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// directory is a tree on disk, confined by os.Root.
type directory struct {
	root *os.Root
}

func openDirectory(name string) (tree, error) {
	root, err := os.OpenRoot(name)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the directory
	}
	return accelerate(directory{root}), nil
}

// open does not wait for a writer if the name is a FIFO.
func (d directory) open(name string) (*os.File, error) {
	return d.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (d directory) readFile(name string) (string, error) {
	file, err := d.open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(content) > maxFileSize {
		return "", errTooLarge
	}
	return string(content), nil
}

func (d directory) readStart(name string, size int) (string, error) {
	file, err := d.open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(size)))
	return string(content), err
}

func (d directory) readDir(name string) ([]string, error) {
	file, err := d.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(0)
}

func (d directory) readLink(name string) (string, error) {
	return d.root.Readlink(name)
}

func (d directory) has(name string) bool {
	_, err := d.root.Lstat(name)
	return err == nil
}
