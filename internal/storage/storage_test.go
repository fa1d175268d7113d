package storage_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/storage/storagetest"
)

// runOnEachBackend runs test on a local directory and on a bucket.
func runOnEachBackend(t *testing.T, test func(t *testing.T, root string)) {
	t.Run("disk", func(t *testing.T) { test(t, t.TempDir()) })
	t.Run("cloud", func(t *testing.T) { test(t, storagetest.NewBucket(t)) })
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertFileContents(t *testing.T, name string, expected []byte) {
	t.Helper()
	actual, err := storage.ReadFile(t.Context(), name)
	if err != nil || !bytes.Equal(actual, expected) {
		t.Fatalf("ReadFile(%s) = %.20q (%d bytes), %v, expected %.20q (%d bytes)", name, actual, len(actual), err, expected, len(expected))
	}
}

func TestFileAppearsOnlyOnCommit(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, root string) {
		name := storage.Join(root, "a", "b.txt")
		if _, err := storage.ReadFile(t.Context(), name); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("ReadFile of a missing file: %v", err)
		}
		old := []byte{}
		requireNoError(t, storage.WriteFile(t.Context(), name, old))
		// The long file takes several requests.
		for _, data := range [][]byte{[]byte("short"), bytes.Repeat([]byte("long "), 2<<20)} {
			for _, commit := range []bool{false, true} {
				w, err := storage.Create(t.Context(), name)
				requireNoError(t, err)
				_, err = w.Write(data)
				requireNoError(t, err)
				assertFileContents(t, name, old)
				if commit {
					requireNoError(t, w.Commit())
					old = data
				}
				w.Abort()
				assertFileContents(t, name, old)
			}
		}
		if entries, err := storage.List(t.Context(), storage.Dir(name)); err != nil || len(entries) != 1 {
			t.Errorf("List = %v, %v, expected only the file", entries, err)
		}
	})
}

func TestReadAtReturnsEOF(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, root string) {
		name := storage.Join(root, "digits")
		requireNoError(t, storage.WriteFile(t.Context(), name, []byte("0123456789")))
		f, err := storage.OpenAt(t.Context(), name)
		requireNoError(t, err)
		defer f.Close()
		p := make([]byte, 4)
		if n, err := f.ReadAt(p, 3); string(p[:n]) != "3456" || err != nil {
			t.Errorf("ReadAt(3) = %q, %v", p[:n], err)
		}
		if n, err := f.ReadAt(p, 8); string(p[:n]) != "89" || !errors.Is(err, io.EOF) {
			t.Errorf("ReadAt(8) = %q, %v", p[:n], err)
		}
	})
}

func TestDirectoryOperations(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, root string) {
		ctx := t.Context()
		joinRoot := func(name string) string { return storage.Join(root, name) }
		for _, name := range []string{"d/b.txt", "d/a[1].txt", "d/sub.txt/c.txt", "dd/e.txt"} {
			requireNoError(t, storage.WriteFile(ctx, joinRoot(name), []byte(name)))
		}
		actual, err := storage.Glob(ctx, joinRoot("d/*.txt"), joinRoot("d/a[1].txt"))
		if expected := []string{joinRoot("d/a[1].txt"), joinRoot("d/b.txt"), joinRoot("d/a[1].txt")}; err != nil || !slices.Equal(actual, expected) {
			t.Errorf("Glob = %v, %v, expected %v", actual, err, expected)
		}
		for _, pattern := range []string{"d/*.gz", "d/none", "d"} {
			if actual, err := storage.Glob(ctx, joinRoot(pattern)); err == nil {
				t.Errorf("Glob(%s) = %v, expected an error", pattern, actual)
			}
		}
		entries, err := storage.List(ctx, joinRoot("d"))
		if err != nil || len(entries) != 3 || entries[1].Size != 7 || !entries[2].IsDir {
			t.Errorf("List = %+v, %v", entries, err)
		}

		reference, err := storage.Rel(joinRoot("d/sub.txt"), joinRoot("dd"))
		if err != nil || reference != "../../dd" {
			t.Errorf("Rel = %q, %v", reference, err)
		}
		requireNoError(t, storage.RemoveAll(ctx, joinRoot("d")))
		requireNoError(t, storage.Remove(ctx, joinRoot("d/b.txt")))
		for name, expected := range map[string]bool{"d": false, "dd": true, "dd/e.txt": true} {
			if actual, err := storage.Exists(ctx, joinRoot(name)); actual != expected || err != nil {
				t.Errorf("Exists(%s) = %v, %v, expected %v", name, actual, err, expected)
			}
		}
	})
}

func TestRelResolvesSymlinkedDirectory(t *testing.T) {
	root := t.TempDir()
	requireNoError(t, storage.WriteFile(t.Context(), root+"/near/file", []byte("x")))
	requireNoError(t, os.MkdirAll(root+"/far/away", 0o777))
	requireNoError(t, os.Symlink(root+"/far/away", root+"/link"))
	reference, err := storage.Rel(root+"/link", root+"/near")
	requireNoError(t, err)
	for _, dir := range []string{"/link", "/far/away"} {
		target, err := storage.Resolve(root+dir, reference)
		requireNoError(t, err)
		assertFileContents(t, storage.Join(target, "file"), []byte("x"))
	}
}

func TestLockIsExclusive(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, root string) {
		name := storage.Join(root, "lock")
		_, unlock, err := storage.AcquireLock(t.Context(), name, func() { t.Error("waited for a free lock") })
		requireNoError(t, err)
		waitCtx, cancelWait := context.WithCancel(t.Context())
		if _, _, err := storage.AcquireLock(waitCtx, name, cancelWait); !errors.Is(err, context.Canceled) {
			t.Fatalf("a second Lock = %v, expected it to wait", err)
		}
		_, unlock, err = storage.AcquireLock(t.Context(), name, unlock)
		requireNoError(t, err)
		unlock()
	})
}

func TestLeaseOfDeadHolderExpires(t *testing.T) {
	name := storage.Join(storagetest.NewBucket(t), "lock")
	requireNoError(t, storage.WriteFile(t.Context(), name, []byte("a holder that died")))
	created := regexp.MustCompile(`"timeCreated":"\d{4}`)
	storagetest.InjectFault(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		response := httptest.NewRecorder()
		server.ServeHTTP(response, r)
		w.WriteHeader(response.Code)
		_, _ = w.Write(created.ReplaceAll(response.Body.Bytes(), []byte(`"timeCreated":"2001`)))
	})
	waitCtx, cancelWait := context.WithCancel(t.Context())
	_, unlock, err := storage.AcquireLock(waitCtx, name, cancelWait)
	requireNoError(t, err)
	unlock()
}

func TestLeaseIsRenewedAfterCancellation(t *testing.T) {
	name := storage.Join(storagetest.NewBucket(t), "lock")
	ctx, stop := context.WithCancel(t.Context())
	_, unlock, err := storage.AcquireLock(ctx, name, stop)
	requireNoError(t, err)
	defer unlock()
	acquired, err := storage.Stat(t.Context(), name)
	requireNoError(t, err)
	stop()
	for range 60 {
		time.Sleep(time.Second / 2)
		if now, err := storage.Stat(t.Context(), name); err == nil && now.Modified.After(acquired.Modified) {
			return
		}
	}
	t.Error("the lease was not renewed in 30 s")
}

func TestOverlappingUploadIsRefused(t *testing.T) {
	name := storage.Join(storagetest.NewBucket(t), "file")
	w, err := storage.Create(t.Context(), name)
	requireNoError(t, err)
	defer w.Abort()
	_, err = io.WriteString(w, "slow")
	requireNoError(t, err)
	requireNoError(t, storage.WriteFile(t.Context(), name, []byte("quick")))
	if err := w.Commit(); err == nil {
		t.Error("Commit overwrote a file that changed after Create")
	}
	assertFileContents(t, name, []byte("quick"))
}

func TestUploadWithLostResponseSucceeds(t *testing.T) {
	name := storage.Join(storagetest.NewBucket(t), "file")
	var posts atomic.Int32
	storagetest.InjectFault(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPost && posts.Add(1) == 1 {
			server.ServeHTTP(httptest.NewRecorder(), r)
			http.Error(w, "try again", http.StatusServiceUnavailable)
			return
		}
		server.ServeHTTP(w, r)
	})
	requireNoError(t, storage.WriteFile(t.Context(), name, []byte("once")))
	assertFileContents(t, name, []byte("once"))
	if posts.Load() != 2 {
		t.Errorf("%d uploads, expected one and its retry", posts.Load())
	}
}

func TestCorruptedDownloadFails(t *testing.T) {
	name := storage.Join(storagetest.NewBucket(t), "file")
	requireNoError(t, storage.WriteFile(t.Context(), name, []byte("valid")))
	storagetest.InjectFault(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		response := httptest.NewRecorder()
		server.ServeHTTP(response, r)
		maps.Copy(w.Header(), response.Header())
		_, _ = w.Write([]byte("wrong"))
	})
	if actual, err := storage.ReadFile(t.Context(), name); err == nil {
		t.Errorf("ReadFile = %q, expected a checksum error", actual)
	}
}

func TestWriterThatLostItsLeaseCannotCommit(t *testing.T) {
	root := storagetest.NewBucket(t)
	name, lock := root+"/checkpoint", root+"/outer.lock"
	requireNoError(t, storage.WriteFile(t.Context(), name, []byte("old")))
	outerCtx, unlockOuter, err := storage.AcquireLock(t.Context(), lock, nil)
	requireNoError(t, err)
	lockCtx, unlockInner, err := storage.AcquireLock(outerCtx, root+"/inner.lock", nil)
	requireNoError(t, err)
	ctx := context.WithoutCancel(lockCtx)
	requireNoError(t, storage.WriteFile(ctx, name, []byte("held")))
	pending, err := storage.Create(ctx, name)
	requireNoError(t, err)
	defer pending.Abort()
	_, err = pending.Write(make([]byte, 9<<20)) // the first chunk is already sent
	requireNoError(t, err)

	requireNoError(t, storage.WriteFile(t.Context(), lock, []byte("next holder")))
	for operation, err := range map[string]error{
		"Commit":    pending.Commit(),
		"WriteFile": storage.WriteFile(ctx, name, []byte("stale")),
		"Copy":      storage.Copy(ctx, name, root+"/new"),
		"Assemble":  storage.Assemble(ctx, root+"/new", root, []storage.Segment{{Source: name}}, func() error { return nil }),
		"Remove":    storage.Remove(ctx, name),
		"RemoveAll": storage.RemoveAll(ctx, root),
		"Cause":     context.Cause(lockCtx),
	} {
		if !errors.Is(err, storage.ErrLockLost) {
			t.Errorf("%s = %v, expected ErrLockLost", operation, err)
		}
	}
	unlockInner()
	unlockOuter()
	assertFileContents(t, name, []byte("held"))
	assertFileContents(t, lock, []byte("next holder"))
	if entries, err := storage.List(t.Context(), root); len(entries) != 2 {
		t.Errorf("List = %v, %v, expected only the checkpoint and the next holder's lock", entries, err)
	}
}

func TestAssembleRecoversFromRefusedAndRetriedCompose(t *testing.T) {
	root := storagetest.NewBucket(t)
	requireNoError(t, storage.WriteFile(t.Context(), root+"/source", []byte("a")))
	// The fake server checks neither storage classes nor the preconditions of a compose request.
	storagetest.InjectFault(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/compose") {
			server.ServeHTTP(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte(`"source"`)) {
			w.WriteHeader(http.StatusBadRequest) // as if the object had another storage class
			return
		}
		server.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusPreconditionFailed) // as for the retry of a request that took effect
	})
	segments := []storage.Segment{{Size: 1, Source: root + "/source"}, {Offset: 1, Size: 1, Data: []byte("b")}}
	requireNoError(t, storage.Assemble(t.Context(), root+"/file", root+"/temp", segments, func() error { return nil }))
	assertFileContents(t, root+"/file", []byte("ab"))
}

func TestCheckOutputRefusesInputsAndTheirLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	requireNoError(t, errors.Join(
		os.WriteFile("input", nil, 0o666), os.WriteFile("other", nil, 0o666),
		os.Symlink("input", "symbolic"), os.Link("input", "hard"), os.Symlink(".", "dir")))
	for output, expected := range map[string]bool{
		"./input": true, "symbolic": true, "hard": true, "dir/input": true, "gs://bucket/a/../input": true,
		"other": false, "missing": false, "gs://bucket/other": false,
	} {
		if err := storage.CheckOutput(output, "gs://bucket/input", "input"); (err != nil) != expected {
			t.Errorf("CheckOutput(%s) = %v, expected an error: %v", output, err, expected)
		}
	}
}

func TestWriteDoesNotReplaceNamedPipe(t *testing.T) {
	name := storage.Join(t.TempDir(), "pipe")
	requireNoError(t, syscall.Mkfifo(name, 0o666))
	writeErr := storage.WriteFile(t.Context(), name, nil)
	if info, err := storage.Stat(t.Context(), name); writeErr == nil || !info.Stream {
		t.Errorf("WriteFile = %v, and then Stat = %+v, %v, expected an error and a pipe", writeErr, info, err)
	}
}
