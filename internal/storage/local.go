package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/gofrs/flock"
)

// Stdin is the file name of the process's standard input.
const Stdin = "/dev/stdin"

type localBackend struct{}

func (localBackend) open(ctx context.Context, name string) (io.ReadCloser, error) {
	if name != Stdin {
		return os.Open(name)
	}
	// Standard input may be a socket, which cannot be reopened by name. A read from the
	// inherited descriptor cannot be cancelled, so the caller reads from a pipe that can.
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(w, os.Stdin)
		w.CloseWithError(err)
	}()
	return r, nil
}

func (localBackend) openAt(_ context.Context, name string) (File, error) { return os.Open(name) }
func (localBackend) remove(_ context.Context, name string) error         { return os.Remove(name) }
func (localBackend) removeAll(_ context.Context, dir string) error       { return os.RemoveAll(dir) }

// newTempPath returns a temporary file name beside name. The leading dot hides it from
// pandas, and the suffix from patterns such as *.parquet.
func newTempPath(name string) string {
	return filepath.Join(filepath.Dir(name), "."+filepath.Base(name)+"."+rand.Text()[:8]+".tmp")
}

var tempPattern = regexp.MustCompile(`^\.(.+)\.[A-Z2-7]{8}\.tmp$`)

// ParseTempName returns the base name that a writer's temporary file was to be renamed to.
// Any other name is returned unchanged, with isTemp false.
func ParseTempName(name string) (target string, isTemp bool) {
	if match := tempPattern.FindStringSubmatch(name); match != nil {
		return match[1], true
	}
	return name, false
}

// RemoveTempFiles deletes the temporary files that killed writers left for the files matching
// pattern, whose directory must have no wildcard. No process may be writing those files.
func RemoveTempFiles(ctx context.Context, pattern string) error {
	if IsRemote(pattern) {
		return nil // an unfinished upload leaves no object
	}
	return RemoveMatching(ctx, Dir(pattern), func(entry Info) bool {
		target, isTemp := ParseTempName(entry.Name)
		matches, _ := filepath.Match(Base(pattern), target)
		return isTemp && matches
	})
}

// A localWriter writes a temporary file, and renames it to name on Commit.
type localWriter struct {
	temp *os.File
	name string
}

func newLocalWriter(name string) (*localWriter, error) {
	if info, err := os.Stat(name); err == nil && convertFileInfo(info).Stream {
		// The rename would delete the device or pipe.
		return nil, &fs.PathError{Op: "write", Path: name, Err: errors.New("not a regular file")}
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return nil, err
	}
	temp, err := os.OpenFile(newTempPath(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	w := &localWriter{temp, name}
	return w, w.wrapError(err)
}

func (localBackend) create(_ context.Context, name string) (Writer, error) {
	return newLocalWriter(name)
}

// wrapError replaces the temporary file's path in err with the destination's.
func (w *localWriter) wrapError(err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		return &fs.PathError{Op: "write", Path: w.name, Err: cause}
	}
	return err
}

func (w *localWriter) Write(p []byte) (int, error) {
	n, err := w.temp.Write(p)
	return n, w.wrapError(err)
}

func (w *localWriter) Commit() error {
	// Without Sync, a power failure could leave the new name on an empty file.
	err := w.temp.Sync()
	if err == nil {
		err = w.temp.Close()
	}
	if err == nil {
		err = os.Rename(w.temp.Name(), w.name)
	}
	return w.wrapError(err)
}

func (w *localWriter) Abort() {
	_ = w.temp.Close()
	_ = os.Remove(w.temp.Name())
}

func (localBackend) assemble(ctx context.Context, name, _ string, segments []Segment, beforeCommit func() error) error {
	w, err := newLocalWriter(name)
	if err != nil {
		return err
	}
	defer w.Abort()
	for _, segment := range segments {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		preallocateRange(w.temp, segment.Offset, segment.Size)
		if err := w.writeSegment(segment); err != nil {
			return err
		}
		// The disk writes this segment while the next is copied, which shortens Sync.
		startWriteback(w.temp, segment.Offset, segment.Size)
	}
	if err := w.temp.Sync(); err != nil {
		return w.wrapError(err)
	}
	if err := beforeCommit(); err != nil {
		return err
	}
	return w.Commit()
}

func (w *localWriter) writeSegment(segment Segment) error {
	if _, err := w.temp.Seek(segment.Offset, io.SeekStart); err != nil {
		return w.wrapError(err)
	}
	if segment.Source == "" {
		_, err := w.Write(segment.Data)
		return err
	}
	source, err := os.Open(segment.Source)
	if err != nil {
		return err
	}
	defer source.Close()
	if _, err := source.Seek(segment.SourceOffset, io.SeekStart); err != nil {
		return err
	}
	// Between two files this is copy_file_range, which shares blocks on XFS and Btrfs.
	if _, err = io.CopyN(w.temp, source, segment.Size); errors.Is(err, io.EOF) {
		return &fs.PathError{Op: "read", Path: segment.Source, Err: io.ErrUnexpectedEOF}
	}
	return w.wrapError(err)
}

func convertFileInfo(info fs.FileInfo) Info {
	return Info{
		Name: info.Name(), IsDir: info.IsDir(), Size: info.Size(), Modified: info.ModTime(),
		Stream: info.Mode()&(fs.ModeNamedPipe|fs.ModeDevice|fs.ModeSocket) != 0,
	}
}

func (localBackend) stat(_ context.Context, name string) (Info, error) {
	if name == Stdin {
		return Info{Name: Base(name), Stream: true}, nil
	}
	info, err := os.Stat(name)
	if err != nil {
		return Info{}, err
	}
	return convertFileInfo(info), nil
}

func (localBackend) list(_ context.Context, dir string) ([]Info, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, ignoreNotExist(err)
	}
	var infos []Info
	for _, entry := range entries {
		info, err := os.Stat(filepath.Join(dir, entry.Name()))
		if err != nil {
			info, err = entry.Info() // a dangling symbolic link is listed as itself
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue // deleted since ReadDir
		} else if err != nil {
			return nil, err
		}
		infos = append(infos, convertFileInfo(info))
	}
	return infos, nil
}

func (localBackend) glob(_ context.Context, pattern string) ([]string, error) {
	names, err := filepath.Glob(pattern)
	return slices.DeleteFunc(names, func(name string) bool {
		info, err := os.Stat(name)
		return err == nil && info.IsDir()
	}), err
}

// tryLock uses flock, which the kernel releases when the process exits.
func (localBackend) tryLock(ctx context.Context, name string) (context.Context, func(), error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return nil, nil, err
	}
	lock := flock.New(name, flock.SetPermissions(0o666))
	if acquired, err := lock.TryLock(); !acquired {
		return nil, nil, cmp.Or(err, errLocked)
	}
	return ctx, func() { _ = lock.Unlock() }, nil
}
