package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"net/http"
	"slices"

	gcs "cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
)

const (
	// uploadChunkSize is how many bytes an upload buffers, so that it can retry a request.
	uploadChunkSize = 8 << 20
	// maxComposeSources is Cloud Storage's limit for one compose request.
	maxComposeSources = 32
)

var errConcurrentWrite = errors.New("another process wrote it at the same time")

// readGeneration returns the object's generation, or 0 if it does not exist.
func readGeneration(ctx context.Context, object *gcs.ObjectHandle) (int64, error) {
	attrs, err := object.Attrs(ctx)
	if errors.Is(err, gcs.ErrObjectNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return attrs.Generation, nil
}

// requireGeneration adds the precondition that [readGeneration] would still return generation.
func requireGeneration(object *gcs.ObjectHandle, generation int64) *gcs.ObjectHandle {
	return object.If(gcs.Conditions{GenerationMatch: generation, DoesNotExist: generation == 0})
}

func hasStatus(err error, code int) bool {
	response, ok := errors.AsType[*googleapi.Error](err)
	return ok && response.Code == code
}

func (gcsBackend) create(ctx context.Context, name string) (Writer, error) {
	return withObject("write", name, func(o *gcs.ObjectHandle) (Writer, error) {
		generation, err := readGeneration(ctx, o)
		if err != nil {
			return nil, err
		}
		return newUpload(ctx, name, o, generation), nil
	})
}

// An upload replaces one generation of an object or, for generation 0, creates the object.
type upload struct {
	ctx    context.Context
	cancel context.CancelFunc
	name   string
	object *gcs.ObjectHandle
	// generation is the one to replace and, after Commit, the one written.
	generation int64
	checksum   hash.Hash32

	// buffer holds a file of up to uploadChunkSize bytes. That is sent in one request, which the
	// server verifies only if given the checksum first. For a longer file the client sends it.
	buffer []byte
	writer *gcs.Writer
}

func newUpload(ctx context.Context, name string, object *gcs.ObjectHandle, generation int64) *upload {
	ctx, cancel := context.WithCancel(ctx)
	checksum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	return &upload{ctx: ctx, cancel: cancel, name: name, object: object, generation: generation, checksum: checksum}
}

func (u *upload) Write(p []byte) (int, error) {
	u.checksum.Write(p)
	if u.writer != nil {
		n, err := u.writer.Write(p)
		return n, wrapGCSError("write", u.name, err)
	}
	if u.buffer = append(u.buffer, p...); len(u.buffer) <= uploadChunkSize {
		return len(p), nil
	}
	return len(p), wrapGCSError("write", u.name, u.startWriter())
}

func (u *upload) startWriter() error {
	u.writer = requireGeneration(u.object, u.generation).NewWriter(u.ctx)
	u.writer.ChunkSize = uploadChunkSize
	if len(u.buffer) <= uploadChunkSize {
		u.writer.ChunkSize, u.writer.CRC32C, u.writer.SendCRC32C = len(u.buffer)+1, u.checksum.Sum32(), true
	}
	_, err := u.writer.Write(u.buffer)
	u.buffer = nil
	return err
}

func (u *upload) Commit() error {
	defer u.cancel()
	return wrapGCSError("write", u.name, runWithLeases(u.ctx, func(ctx context.Context) error {
		defer context.AfterFunc(ctx, u.cancel)()
		return u.finishUpload()
	}))
}

func (u *upload) finishUpload() error {
	if u.writer == nil {
		_ = u.startWriter() // Close returns the same error
	}
	err := u.writer.Close()
	attrs := u.writer.Attrs()
	if hasStatus(err, http.StatusPreconditionFailed) {
		// The write succeeded if the object has these bytes: this upload was retried after
		// its response was lost, or another worker wrote the same shard.
		if attrs, err = u.object.Attrs(u.ctx); err != nil || attrs.CRC32C != u.checksum.Sum32() {
			err = errConcurrentWrite
		}
	}
	if err == nil {
		u.generation = attrs.Generation
	}
	return err
}

func (u *upload) Abort() { u.cancel() }

func (gcsBackend) assemble(ctx context.Context, name, tempDir string, segments []Segment, beforeCommit func() error) error {
	tempCount := 0
	newTempURL := func() string {
		tempCount++
		return Join(tempDir, fmt.Sprint("segment-", tempCount))
	}
	concatenate := func(destination string, sources []string) error {
		if err := composeObjects(ctx, destination, sources); !hasStatus(err, http.StatusBadRequest) {
			return err
		}
		// Compose refuses sources of different storage classes, which a lifecycle rule can cause.
		// New copies all have the bucket's default class.
		copies := make([]string, len(sources))
		for i, source := range sources {
			copies[i] = newTempURL()
			if err := Copy(ctx, source, copies[i]); err != nil {
				return err
			}
		}
		return composeObjects(ctx, destination, copies)
	}
	sources := make([]string, len(segments))
	for i, segment := range segments {
		if sources[i] = segment.Source; segment.Source == "" {
			sources[i] = newTempURL()
			if err := WriteFile(ctx, sources[i], segment.Data); err != nil {
				return err
			}
		}
	}
	for len(sources) > maxComposeSources {
		var composites []string
		for batch := range slices.Chunk(sources, maxComposeSources) {
			composite := newTempURL()
			if err := concatenate(composite, batch); err != nil {
				return err
			}
			composites = append(composites, composite)
		}
		sources = composites
	}
	if err := beforeCommit(); err != nil {
		return err
	}
	return concatenate(name, sources)
}

// composeObjects replaces the object name with the concatenation of sources.
func composeObjects(ctx context.Context, name string, sources []string) error {
	_, err := withObject("write", name, func(o *gcs.ObjectHandle) (any, error) {
		generation, err := readGeneration(ctx, o)
		if err != nil {
			return nil, err
		}
		client, _ := getClient() // withObject has checked the error
		objects := make([]*gcs.ObjectHandle, len(sources))
		for i, source := range sources {
			bucket, key := splitURL(source)
			objects[i] = client.Bucket(bucket).Object(key)
		}
		composer := requireGeneration(o, generation).ComposerFrom(objects...)
		requestID := rand.Text()
		composer.Metadata = map[string]string{"request": requestID}
		return nil, runWithLeases(ctx, func(ctx context.Context) error {
			if _, err := composer.Run(ctx); !hasStatus(err, http.StatusPreconditionFailed) {
				return err
			}
			// The request may have been retried after its response was lost.
			if attrs, err := o.Attrs(ctx); err != nil || attrs.Metadata["request"] != requestID {
				return errConcurrentWrite
			}
			return nil
		})
	})
	return err
}
