package runner

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/internal/storage"
)

// JoinJobPath returns the path in the staging location of a file that only one job uses.
func (r Runner) JoinJobPath(jobName, fileName string) string {
	return storage.Join(r.StagingLocation, "jobs", jobName, fileName)
}

// StageFile returns the path at which the workers can read a file. An empty path stays empty.
func (r Runner) StageFile(ctx context.Context, path string) (string, error) {
	if !r.IsRemote() || path == "" {
		return path, nil
	}
	dir, err := r.StageDir(ctx, path, func(context.Context, string) ([]string, error) { return []string{path}, nil })
	return storage.Join(dir, storage.Base(path)), err
}

// StageDir returns the directory in which the workers can read listFiles(ctx, source). For
// remote workers, that is a content-addressed copy in the staging location. Files on Cloud
// Storage are copied too, so that they can be replaced while the job runs.
func (r Runner) StageDir(ctx context.Context, source string, listFiles func(context.Context, string) ([]string, error)) (string, error) {
	if !r.IsRemote() {
		return source, nil
	}
	paths, err := listFiles(ctx, source)
	if err != nil {
		return "", err
	}
	checksums := make([]string, len(paths))
	for i, path := range paths {
		if checksums[i], err = dataset.ComputeChecksum(ctx, path); err != nil {
			return "", err
		}
	}
	dir := storage.Join(r.StagingLocation, "files", digest.Compute(checksums))
	for i, path := range paths {
		if err := copyVerified(ctx, path, storage.Join(dir, storage.Base(path)), checksums[i]); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// copyVerified copies source to destination unless that exists. Later jobs reuse the copy, so
// it is committed only if the copied bytes have the expected SHA-256.
func copyVerified(ctx context.Context, source, destination, expectedSHA256 string) error {
	if exists, err := storage.Exists(ctx, destination); exists || err != nil {
		return err
	}
	slog.InfoContext(ctx, "staging "+source)
	reader, err := storage.Open(ctx, source)
	if err != nil {
		return err
	}
	defer reader.Close()
	writer, err := storage.Create(ctx, destination)
	if err != nil {
		return err
	}
	defer writer.Abort()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(writer, hash), reader); err != nil {
		return err
	}
	if fmt.Sprintf("%x", hash.Sum(nil)) != expectedSHA256 {
		return fmt.Errorf("%s changed while it was being staged: rerun the command", source)
	}
	return writer.Commit()
}
