package artifact

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/rolecast/rolecast/internal/storage"
)

// WriteBlob stores content as an immutable file under dir and returns its name relative to
// dir: nameFormat with %s replaced by the first 128 bits of the content's SHA-256.
func WriteBlob(ctx context.Context, dir, nameFormat string, content io.ReadSeeker) (string, error) {
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	checksum := sha256.New()
	if _, err := io.Copy(checksum, content); err != nil {
		return "", err
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	name := fmt.Sprintf(nameFormat, hex.EncodeToString(checksum.Sum(nil)[:16]))
	return name, storage.WriteFrom(ctx, storage.Join(dir, name), content)
}

// CopyBlob streams a file to w and verifies it against the SHA-256, or its first 128 bits, in
// the file's name. A manifest names the file, so a missing one is [ErrCorrupt] too.
func CopyBlob(ctx context.Context, w io.Writer, name string) error {
	r, err := storage.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s %w (it is missing)", name, ErrCorrupt)
	} else if err != nil {
		return err
	}
	defer r.Close()
	checksum := sha256.New()
	if _, err := io.Copy(w, io.TeeReader(r, checksum)); err != nil {
		return err
	}
	if !strings.Contains(storage.Base(name), hex.EncodeToString(checksum.Sum(nil)[:16])) {
		return fmt.Errorf("%s %w (wrong checksum)", name, ErrCorrupt)
	}
	return nil
}

// ReadBlob returns the contents of a file, verified as in [CopyBlob].
func ReadBlob(ctx context.Context, name string) ([]byte, error) {
	var content bytes.Buffer
	if err := CopyBlob(ctx, &content, name); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}
