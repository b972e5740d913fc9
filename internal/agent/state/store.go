package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

// Store is a state directory. Two agents share one during a rolling update. The
// one that holds its lock writes the state and the API objects; the other waits.
type Store struct {
	dir    string
	lock   *os.File
	locked bool
	saved  []byte
}

// Open opens a directory, which it makes if need be. With "", nothing is stored,
// and the lock is always free.
func Open(dir string) (*Store, error) {
	if dir == "" {
		return &Store{}, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &Store{dir: dir, lock: lock}, nil
}

// TryLock takes the lock if it is free. The kernel frees it when its holder
// ends, however that happens.
func (s *Store) TryLock() (bool, error) {
	if s.lock != nil {
		err := syscall.Flock(int(s.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return false, nil
		}
		if err != nil {
			return false, fmt.Errorf("locking %s: %w", s.lock.Name(), err)
		}
	}
	s.locked = true
	return true, nil
}

// Close frees the lock.
func (s *Store) Close() {
	if s.lock != nil {
		s.lock.Close()
	}
}

// Load always returns a state to work with: a new one if the file cannot be
// used, along with the reason. The holder of the lock sets such a file aside.
func (s *Store) Load() (*State, error) {
	if s.dir == "" {
		return New(), nil
	}
	state, err := Read(s.dir)
	switch {
	case err == nil:
		s.saved, _ = json.Marshal(state)
		return state, nil
	case errors.Is(err, fs.ErrNotExist):
		return New(), nil
	case s.locked:
		path := filepath.Join(s.dir, fileName)
		if os.Rename(path, path+".unreadable") == nil {
			err = fmt.Errorf("%w (the file is kept as %s.unreadable)", err, fileName)
		}
	}
	return New(), err
}

// Save replaces the file atomically, if the state has changed. Only the holder of
// the lock may call it.
func (s *Store) Save(state *State) error {
	if s.dir == "" {
		return nil
	}
	data, err := json.Marshal(state)
	if err != nil || bytes.Equal(data, s.saved) {
		return err
	}
	if err := renameio.WriteFile(filepath.Join(s.dir, fileName), data, 0o600, renameio.WithTempDir(s.dir)); err != nil {
		return err
	}
	s.saved = data
	return nil
}
