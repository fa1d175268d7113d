// Package storage reads and writes files whose names are local paths or gs:// URLs.
//
// Writes are atomic: a reader sees the old file or the whole new one. The error for a
// missing file is [fs.ErrNotExist].
package storage

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"golang.org/x/sync/errgroup"
)

// A backend is the local file system or Cloud Storage.
type backend interface {
	open(ctx context.Context, name string) (io.ReadCloser, error)
	openAt(ctx context.Context, name string) (File, error)
	create(ctx context.Context, name string) (Writer, error)
	assemble(ctx context.Context, name, tempDir string, segments []Segment, beforeCommit func() error) error
	stat(ctx context.Context, name string) (Info, error)
	list(ctx context.Context, dir string) ([]Info, error)
	glob(ctx context.Context, pattern string) ([]string, error)
	remove(ctx context.Context, name string) error
	removeAll(ctx context.Context, dir string) error
	tryLock(ctx context.Context, name string) (lockCtx context.Context, unlock func(), err error)
}

func selectBackend(name string) backend {
	if IsRemote(name) {
		return gcsBackend{}
	}
	return localBackend{}
}

// A File is open for random access. It is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.Closer
}

// A Writer streams a file that becomes visible atomically on Commit.
type Writer interface {
	io.Writer
	Commit() error
	// Abort discards what was written. It does nothing after Commit, so defer it.
	Abort()
}

// Info describes a file or a directory.
type Info struct {
	// Name is the last element of the path.
	Name     string
	IsDir    bool
	Size     int64
	Modified time.Time
	// Stream is true for a pipe or a device, which can be read only once.
	Stream bool
}

// Open opens a file for sequential reading.
func Open(ctx context.Context, name string) (io.ReadCloser, error) {
	return selectBackend(name).open(ctx, name)
}

// OpenAt opens a file for random access.
func OpenAt(ctx context.Context, name string) (File, error) {
	return selectBackend(name).openAt(ctx, name)
}

type readOnlyKey struct{}

// WithReadOnly returns a context under which no file can be created or replaced.
func WithReadOnly(ctx context.Context) context.Context {
	return context.WithValue(ctx, readOnlyKey{}, true)
}

func checkWritable(ctx context.Context, name string) error {
	if ctx.Value(readOnlyKey{}) != nil {
		return &fs.PathError{Op: "write", Path: name, Err: fs.ErrPermission}
	}
	return nil
}

// Create starts writing a file, and creates its parent directories.
func Create(ctx context.Context, name string) (Writer, error) {
	if err := checkWritable(ctx, name); err != nil {
		return nil, err
	}
	return selectBackend(name).create(ctx, name)
}

// ReadFile returns the contents of a file.
func ReadFile(ctx context.Context, name string) ([]byte, error) {
	r, err := Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// WriteFile creates or replaces a file, and creates its parent directories.
func WriteFile(ctx context.Context, name string, data []byte) error {
	return WriteFrom(ctx, name, bytes.NewReader(data))
}

// WriteFrom is [WriteFile] for a stream.
func WriteFrom(ctx context.Context, name string, r io.Reader) error {
	w, err := Create(ctx, name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := io.Copy(w, r); err != nil {
		return err
	}
	return w.Commit()
}

// WriteJSON is [WriteFile] for a value, encoded as indented JSON.
func WriteJSON(ctx context.Context, name string, value any) error {
	data, err := json.MarshalIndent(value, "", "\t")
	if err != nil {
		return err
	}
	return WriteFile(ctx, name, append(data, '\n'))
}

// Copy is [WriteFile] for the contents of the file source.
func Copy(ctx context.Context, source, destination string) error {
	r, err := Open(ctx, source)
	if err != nil {
		return err
	}
	defer r.Close()
	return WriteFrom(ctx, destination, r)
}

// A Segment is the Size bytes at Offset of a file that [Assemble] writes. They are copied from
// the file Source at SourceOffset or, if Source is empty, from Data.
type Segment struct {
	Offset, Size int64
	Source       string
	SourceOffset int64
	Data         []byte
}

// Assemble atomically creates or replaces a file from segments in order of Offset. The kernel
// or the server copies the sources, which must be on the same backend and bucket as name.
// beforeCommit runs after the copying, just before the file is replaced.
//
// On a local disk, gaps between segments become holes. On Cloud Storage the segments must be
// contiguous whole objects, and intermediate objects named segment-N are left in tempDir.
func Assemble(ctx context.Context, name, tempDir string, segments []Segment, beforeCommit func() error) error {
	if err := checkWritable(ctx, name); err != nil {
		return err
	}
	return selectBackend(name).assemble(ctx, name, tempDir, segments, beforeCommit)
}

// Stat describes a file or a directory.
func Stat(ctx context.Context, name string) (Info, error) {
	return selectBackend(name).stat(ctx, name)
}

// Exists reports whether name is a file or a directory.
func Exists(ctx context.Context, name string) (bool, error) {
	_, err := Stat(ctx, name)
	return err == nil, ignoreNotExist(err)
}

func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// List returns the entries of a directory, sorted by name. A missing directory has none,
// since Cloud Storage does not distinguish it from an empty one.
func List(ctx context.Context, dir string) ([]Info, error) {
	return selectBackend(dir).list(ctx, dir)
}

// Glob returns the files that match the patterns, sorted by name within each pattern.
// A pattern without matches is an error. A pattern that is the name of an existing file
// matches only that file, even if it contains wildcard characters.
func Glob(ctx context.Context, patterns ...string) ([]string, error) {
	var names []string
	for _, pattern := range patterns {
		if info, err := Stat(ctx, pattern); err == nil && info.IsDir {
			return nil, fmt.Errorf("%s is a directory: pass the files in it, as in %s", pattern, Join(pattern, "*"))
		} else if err == nil {
			names = append(names, pattern)
			continue
		}
		matches, err := selectBackend(pattern).glob(ctx, pattern)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		if len(matches) == 0 {
			return nil, fmt.Errorf("%s: %w", pattern, fs.ErrNotExist)
		}
		names = append(names, matches...)
	}
	return names, nil
}

// Remove deletes a file, if it exists.
func Remove(ctx context.Context, name string) error {
	return ignoreNotExist(selectBackend(name).remove(ctx, name))
}

// RemoveMatching deletes the files directly in dir for which matches returns true.
func RemoveMatching(ctx context.Context, dir string, matches func(Info) bool) error {
	entries, err := List(ctx, dir)
	var group errgroup.Group
	group.SetLimit(MaxConcurrentRequests)
	for _, entry := range entries {
		if !entry.IsDir && matches(entry) {
			group.Go(func() error { return Remove(ctx, Join(dir, entry.Name)) })
		}
	}
	return cmp.Or(group.Wait(), err)
}

// RemoveAll deletes a directory recursively, if it exists.
func RemoveAll(ctx context.Context, dir string) error {
	return selectBackend(dir).removeAll(ctx, dir)
}

// ErrLockLost reports that a lock on Cloud Storage expired or was taken by another process.
var ErrLockLost = errors.New("this run stalled and lost its lock to another: run it again")

var errLocked = errors.New("locked by another process")

const lockPollInterval = 200 * time.Millisecond

// AcquireLock acquires the lock file name. If a live process holds it, Lock calls onWait once and
// blocks; the lock of a dead process expires automatically.
//
// Do the guarded work under lockCtx. If the lock is lost, lockCtx is cancelled with the cause
// [ErrLockLost], and every Cloud Storage write or deletion under a context derived from it,
// even through [context.WithoutCancel], fails with that error.
func AcquireLock(ctx context.Context, name string, onWait func()) (lockCtx context.Context, unlock func(), err error) {
	for attempt := 0; ; attempt++ {
		lockCtx, unlock, err = selectBackend(name).tryLock(ctx, name)
		if !errors.Is(err, errLocked) {
			return lockCtx, unlock, err
		}
		if attempt == 0 {
			onWait()
		}
		select {
		case <-ctx.Done():
			return nil, nil, context.Cause(ctx)
		case <-time.After(lockPollInterval):
		}
	}
}
