package fetch

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/internal/storage"
)

// A Job downloads collections into a data directory.
type Job struct {
	DataDir string
	// Mirror, if set, serves https://HOST/PATH at Mirror/HOST/PATH.
	Mirror string
}

// Fetch creates the missing files of the collections and verifies the existing ones. It
// never overwrites a file, and continues with the other files after a failure.
func (j Job) Fetch(ctx context.Context, collections []Collection) error {
	cacheDir, err := storage.GetCachePath("downloads")
	if err != nil {
		return err
	}
	ctx, unlock, err := storage.AcquireLock(ctx, filepath.Join(cacheDir, "lock"), func() { slog.InfoContext(ctx, "waiting for another fetch") })
	if err != nil {
		return err
	}
	defer unlock()
	failed := false
	for _, c := range collections {
		slog.InfoContext(ctx, fmt.Sprintf("%s, by %s\n  licence: %s", c.Name, c.Publisher, c.Licence))
		// The catalog lists the files of one URL consecutively.
		for _, first := range slices.CompactFunc(slices.Clone(c.Files), func(a, b File) bool { return a.URL == b.URL }) {
			if err := j.fetchURL(ctx, c, first.URL, cacheDir); ctx.Err() != nil {
				return fmt.Errorf("%w: run the same command to resume", context.Cause(ctx))
			} else if err != nil {
				slog.InfoContext(ctx, fmt.Sprintf("  %v", err))
				failed = true
			}
		}
	}
	if failed {
		return fmt.Errorf("%s is incomplete because of the errors above: run the same command to resume", j.DataDir)
	}
	return nil
}

// fetchURL creates the files of c that are built from catalogURL, downloading it at most once.
func (j Job) fetchURL(ctx context.Context, c Collection, catalogURL, cacheDir string) error {
	url := catalogURL
	if j.Mirror != "" {
		url = strings.TrimSuffix(j.Mirror, "/") + "/" + strings.TrimPrefix(url, "https://")
	}
	// Every URL is pinned to a version, so an earlier run's partial download can be resumed.
	localPath := filepath.Join(cacheDir, fmt.Sprintf("%.8x-%s", sha256.Sum256([]byte(url)), filepath.Base(url)))
	downloaded := false
	for _, f := range c.Files {
		if f.URL != catalogURL {
			continue
		}
		name := storage.Join(j.DataDir, c.Name, f.Path)
		if existing, err := findExisting(ctx, name); err != nil {
			return err
		} else if existing != "" {
			if err := f.verifyChecksum(ctx, existing); err != nil {
				return fmt.Errorf("%s was kept, but %w: delete it to fetch it again", existing, err)
			}
			slog.InfoContext(ctx, fmt.Sprintf("  %s already exists", existing))
			continue
		}
		if !downloaded {
			if err := downloadFile(ctx, url, localPath); err != nil {
				return fmt.Errorf("download %s: %w", url, err)
			}
			downloaded = true
			defer os.Remove(localPath) // a complete download is either extracted or corrupt
		}
		if err := f.extractFile(ctx, localPath, name); err != nil {
			return fmt.Errorf("create %s from %s: %w", name, url, err)
		}
		if err := c.writeAttribution(ctx, storage.Join(j.DataDir, c.Name, "SOURCE.md")); err != nil {
			return err
		}
		slog.InfoContext(ctx, "  "+name)
	}
	return nil
}

// extractFile builds f from the download at localPath, and stores it as name once it is verified.
func (f File) extractFile(ctx context.Context, localPath, name string) error {
	tempFile, err := os.Create(localPath + "-" + storage.Base(name))
	if err != nil {
		return err
	}
	defer os.Remove(tempFile.Name())
	defer tempFile.Close()
	var out io.WriteCloser = tempFile
	if strings.HasSuffix(name, ".gz") {
		out = gzip.NewWriter(tempFile)
	}
	walk := func(visit memberVisitor) error { return f.walkMembers(localPath, visit) }
	if err := errors.Join(derivations[f.Derive](out, walk), out.Close()); err != nil {
		return err
	}
	if err := f.verifyChecksum(ctx, tempFile.Name()); err != nil {
		return err
	}
	return storage.Copy(ctx, tempFile.Name(), name)
}

// verifyChecksum compares f.SHA256, if it is known, with the checksum of the file called name.
// That covers the content only, and not gzip's settings or a tar's dates and owners.
func (f File) verifyChecksum(ctx context.Context, name string) error {
	if f.SHA256 == "" {
		return nil
	}
	file, err := storage.Open(ctx, name)
	if err != nil {
		return err
	}
	defer file.Close()
	var content io.Reader = file
	name, gzipped := strings.CutSuffix(name, ".gz")
	if gzipped {
		if content, err = gzip.NewReader(file); err != nil {
			return err
		}
	}
	hash := sha256.New()
	if strings.HasSuffix(name, ".tar") {
		err = copyMembers(hash, func(visit memberVisitor) error { return walkTar(content, visit) })
	} else {
		_, err = io.Copy(hash, content)
	}
	if actual := fmt.Sprintf("%x", hash.Sum(nil)); err == nil && actual != f.SHA256 {
		return fmt.Errorf("its checksum is %.12s and that of the pinned version is %.12s", actual, f.SHA256)
	}
	return err
}

// writeAttribution writes the collection's publisher and licence to name, unless that exists.
func (c Collection) writeAttribution(ctx context.Context, name string) error {
	if exists, err := storage.Exists(ctx, name); exists || err != nil {
		return err
	}
	return storage.WriteFile(ctx, name, fmt.Appendf(nil, "# %s\n\n- Contents: %s\n- Publisher: %s\n- Licence: %s\n", c.Name, c.Description, c.Publisher, c.Licence))
}
