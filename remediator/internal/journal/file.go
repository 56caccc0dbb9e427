package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	// lockWait lets a process that is exiting release the journal.
	lockWait      = time.Second
	lockPollEvery = 50 * time.Millisecond
)

// A file is the journal's database. It starts a transaction only while the file at its path is the one that it last wrote.
type file struct {
	path   string
	handle *os.File

	mu      sync.Mutex
	db      *bolt.DB
	written stamp
	// crash is set once bbolt has panicked. It may then hold its locks for ever, so it is not called again.
	crash error
}

// A stamp changes with each transaction, whoever makes it.
type stamp struct {
	size  int64
	metas [metaPages]metaPage
}

// create makes a journal under another name first, so that a crash or a full disk never leaves half of one.
func create(path string, initialise func(*bolt.Tx) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".new-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	db, err := bolt.Open(draft.Name(), 0, &bolt.Options{OpenFile: opened(draft)})
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(initialise), db.Close()); err != nil {
		return err
	}
	// A link cannot replace a journal that another process has just made. Some file systems have no links.
	if err := os.Link(draft.Name(), path); err != nil && IsMissing(path) {
		if err := os.Rename(draft.Name(), path); err != nil {
			return err
		}
	}
	return syncFolderOf(path)
}

// copyTo copies the file as it is on the disk, with its permissions. The copy gets its name only once it is whole.
func (f *file) copyTo(path string) error {
	info, err := f.handle.Stat()
	if err != nil {
		return err
	}
	draftPath := path + ".new"
	_ = os.Remove(draftPath) // a crash may have left one
	draft, err := os.OpenFile(draftPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(draftPath)
	owner := info.Sys().(*syscall.Stat_t)
	_ = draft.Chown(int(owner.Uid), int(owner.Gid)) // only root can give a file away
	_ = draft.Chmod(info.Mode())                    // some file systems have no modes
	_, err = io.Copy(draft, io.NewSectionReader(f.handle, 0, info.Size()))
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draftPath, path); err != nil {
		return err
	}
	return syncFolderOf(path)
}

func syncFolderOf(path string) error {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	_ = folder.Sync() // some file systems cannot sync a folder
	return folder.Close()
}

// IsMissing is false for a file that may be there, and cannot be seen.
func IsMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// opened gives bbolt a file that is open already. bbolt closes it.
func opened(handle *os.File) func(string, int, os.FileMode) (*os.File, error) {
	return func(string, int, os.FileMode) (*os.File, error) { return handle, nil }
}

// openFile locks the file and checks its pages. It writes nothing.
func openFile(path string) (*file, error) {
	handle, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	f := &file{path: path, handle: handle}
	if err := f.start(); err != nil {
		_ = f.release()
		return nil, err
	}
	return f, nil
}

func (f *file) start() (err error) {
	if err := f.lock(); err != nil {
		return err
	}
	if f.written, err = f.stamp(); err != nil {
		return err
	}
	if err := checkPages(f.handle, f.written.size); err != nil {
		return err
	}
	err = f.survive(func() (err error) {
		f.db, err = bolt.Open(f.path, 0, &bolt.Options{OpenFile: opened(f.handle)})
		return err
	})
	if err != nil {
		return err
	}
	f.written, err = f.stamp() // bbolt stores a list of free pages, if there was none
	return err
}

// lock takes the lock that bbolt takes, but before the pages are checked.
func (f *file) lock() error {
	for giveUp := time.Now().Add(lockWait); time.Now().Before(giveUp); time.Sleep(lockPollEvery) {
		if err := syscall.Flock(int(f.handle.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
	}
	return ErrLocked
}

// release is for a database that bbolt cannot close. Its memory map would keep the lock.
func (f *file) release() error {
	return errors.Join(syscall.Flock(int(f.handle.Fd()), syscall.LOCK_UN), f.handle.Close())
}

func (f *file) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.crash != nil {
		return f.release()
	}
	return f.db.Close()
}

func (f *file) stamp() (stamp, error) {
	ours, err := f.handle.Stat()
	if err != nil {
		return stamp{}, err
	}
	named, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return stamp{}, errDeleted
	case err != nil:
		return stamp{}, err
	case !os.SameFile(ours, named):
		return stamp{}, errReplaced
	}
	metas, err := readMetas(f.handle, ours.Size())
	return stamp{ours.Size(), metas}, err
}

func (f *file) check() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.unchanged()
}

func (f *file) unchanged() error {
	if f.crash != nil {
		return f.crash
	}
	now, err := f.stamp()
	if err == nil && now != f.written {
		return errOverwritten
	}
	return err
}

func (f *file) view(read func(*bolt.Tx) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.unchanged(); err != nil {
		return err
	}
	return f.survive(func() error { return f.db.View(read) })
}

func (f *file) update(write func(*bolt.Tx) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.unchanged(); err != nil {
		return err
	}
	err := f.survive(func() error { return f.db.Update(write) })
	// A write that failed may have grown the file, and one that succeeded may have gone to a file that was deleted meanwhile.
	now, stampErr := f.stamp()
	if stampErr == nil {
		f.written = now
	}
	return errors.Join(err, stampErr)
}

// survive turns bbolt's panics and memory faults into errors. They come from damage that is done while the file is open.
func (f *file) survive(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			f.crash = damage(fmt.Sprintf("a page cannot be read: %.200v", r))
			err = f.crash
		}
	}()
	return use()
}
