package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	gcs "cloud.google.com/go/storage"
	"golang.org/x/sync/errgroup"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
)

// gcsBackend is Google Cloud Storage, where a directory is a prefix of at least one object.
type gcsBackend struct{}

const (
	// maxAttempts bounds the client's retries, which are unlimited by default.
	maxAttempts = 8
	// MaxConcurrentRequests is how many small files to process in parallel, to hide the
	// latency of Cloud Storage.
	MaxConcurrentRequests = 32
)

// getClient creates the client on first use, because the search for credentials uses the
// network, and local runs must not.
var getClient = sync.OnceValues(func() (*gcs.Client, error) {
	client, err := gcs.NewClient(context.Background(), gcs.WithJSONReads())
	if err != nil {
		return nil, fmt.Errorf("%w: try `gcloud auth application-default login`", err)
	}
	// Every write has a precondition, and all other requests are idempotent.
	client.SetRetry(gcs.WithPolicy(gcs.RetryAlways), gcs.WithMaxAttempts(maxAttempts))
	return client, nil
})

// splitURL returns the bucket of a gs:// URL and the object key within it.
func splitURL(name string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(Join(name), scheme), "/")
	return bucket, key
}

// withObject calls action on the object name, and converts its error to an [fs.PathError].
func withObject[T any](op, name string, action func(*gcs.ObjectHandle) (T, error)) (result T, err error) {
	client, err := getClient()
	if err == nil {
		bucket, key := splitURL(name)
		result, err = action(client.Bucket(bucket).Object(key))
	}
	return result, wrapGCSError(op, name, err)
}

func wrapGCSError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, gcs.ErrObjectNotExist) {
		err = fs.ErrNotExist
	} else if response, ok := errors.AsType[*googleapi.Error](err); ok {
		err = responseError{response}
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// A responseError formats the client's multi-line error on one line.
type responseError struct{ response *googleapi.Error }

func (e responseError) Unwrap() error { return e.response }

func (e responseError) Is(target error) bool {
	return target == fs.ErrPermission && e.response.Code == http.StatusForbidden
}

func (e responseError) Error() string {
	message := cmp.Or(e.response.Message, http.StatusText(e.response.Code))
	return fmt.Sprintf("Cloud Storage returned %d: %s", e.response.Code, strings.Join(strings.Fields(message), " "))
}

func (gcsBackend) open(ctx context.Context, name string) (io.ReadCloser, error) {
	return withObject("open", name, func(o *gcs.ObjectHandle) (io.ReadCloser, error) { return o.NewReader(ctx) })
}

func (gcsBackend) openAt(ctx context.Context, name string) (File, error) {
	return gcsFile{ctx, name}, nil
}

// A gcsFile makes one range request for each read.
type gcsFile struct {
	ctx  context.Context
	name string
}

func (f gcsFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := withObject("read", f.name, func(o *gcs.ObjectHandle) (int, error) {
		r, err := o.NewRangeReader(f.ctx, offset, int64(len(p)))
		if err != nil {
			return 0, err
		}
		defer r.Close()
		return io.ReadFull(r, p[:min(int64(len(p)), max(r.Attrs.Size-offset, 0))])
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (gcsFile) Close() error { return nil }

func (gcsBackend) stat(ctx context.Context, name string) (Info, error) {
	return withObject("stat", name, func(o *gcs.ObjectHandle) (Info, error) {
		if o.ObjectName() != "" {
			if attrs, err := o.Attrs(ctx); err == nil {
				return convertObjectAttrs(attrs), nil
			} else if !errors.Is(err, gcs.ErrObjectNotExist) {
				return Info{}, err
			}
		}
		objects, err := listObjects(ctx, name, "")
		if err != nil {
			return Info{}, err
		}
		objects.PageInfo().MaxSize = 1
		if _, err = objects.Next(); errors.Is(err, iterator.Done) {
			err = fs.ErrNotExist
		}
		return Info{Name: Base(name), IsDir: true}, err
	})
}

func convertObjectAttrs(attrs *gcs.ObjectAttrs) Info {
	if attrs.Prefix != "" {
		return Info{Name: path.Base(attrs.Prefix), IsDir: true}
	}
	// attrs.Updated also changes when only the metadata or the storage class does.
	return Info{Name: path.Base(attrs.Name), Size: attrs.Size, Modified: attrs.Created}
}

// listObjects lists the objects under dir, recursively if delimiter is "".
func listObjects(ctx context.Context, dir, delimiter string) (*gcs.ObjectIterator, error) {
	client, err := getClient()
	if err != nil {
		return nil, err
	}
	bucket, key := splitURL(dir)
	prefix := strings.TrimPrefix(key+"/", "/")
	return client.Bucket(bucket).Objects(ctx, &gcs.Query{Prefix: prefix, Delimiter: delimiter}), nil
}

// walkObjects calls visit for each result of [listObjects].
func walkObjects(ctx context.Context, dir, delimiter string, visit func(url string, info Info)) error {
	objects, err := listObjects(ctx, dir, delimiter)
	for err == nil {
		var attrs *gcs.ObjectAttrs
		// The Cloud Console represents a directory by an object whose name ends in a slash.
		if attrs, err = objects.Next(); err == nil && !strings.HasSuffix(attrs.Name, "/") {
			visit(scheme+attrs.Bucket+"/"+attrs.Name, convertObjectAttrs(attrs))
		}
	}
	if errors.Is(err, iterator.Done) {
		return nil
	}
	return wrapGCSError("list", dir, err)
}

func (gcsBackend) list(ctx context.Context, dir string) ([]Info, error) {
	var infos []Info
	err := walkObjects(ctx, dir, "/", func(_ string, info Info) { infos = append(infos, info) })
	slices.SortFunc(infos, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return infos, err
}

func (gcsBackend) glob(ctx context.Context, pattern string) ([]string, error) {
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, err
	}
	prefix := pattern
	if wildcardIndex := strings.IndexAny(pattern, `*?[\`); wildcardIndex >= 0 {
		prefix = pattern[:wildcardIndex]
	}
	var names []string
	err := walkObjects(ctx, Dir(prefix), "", func(url string, _ Info) {
		if matches, _ := path.Match(pattern, url); matches {
			names = append(names, url)
		}
	})
	return names, err
}

func (gcsBackend) remove(ctx context.Context, name string) error {
	_, err := withObject("remove", name, func(o *gcs.ObjectHandle) (any, error) {
		generation, err := readGeneration(ctx, o)
		if err != nil || generation == 0 {
			return nil, err
		}
		return nil, runWithLeases(ctx, func(ctx context.Context) error { return requireGeneration(o, generation).Delete(ctx) })
	})
	return err
}

func (gcsBackend) removeAll(ctx context.Context, dir string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(MaxConcurrentRequests)
	err := walkObjects(ctx, dir, "", func(url string, _ Info) {
		group.Go(func() error { return Remove(ctx, url) })
	})
	return cmp.Or(group.Wait(), err)
}
