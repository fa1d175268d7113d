package compile

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"strings"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/fetch"
	"github.com/rolecast/rolecast/internal/rules/valpal"
	"github.com/rolecast/rolecast/internal/storage"
)

// maxTableBytes limits the stored size of a lexicon table, whose verbs are held in memory.
const maxTableBytes = 1 << 30

// inputFiles opens the compiler's inputs, and records their names and checksums for [Result].
type inputFiles struct {
	ctx          context.Context
	read, absent []string
	hashed       []*hashingReader
}

// A hashingReader computes the checksum of a file from the bytes that the parser reads.
type hashingReader struct {
	io.Reader
	file io.Closer
	name string
	hash hash.Hash
	// isStream is true for a pipe, which may never end.
	isStream bool
}

// Close hashes the bytes that the parser left unread. After a read error the checksum is not the
// file's, which is only a cache miss.
func (r *hashingReader) Close() error {
	if !r.isStream {
		_, _ = io.Copy(io.Discard, r)
	}
	return r.file.Close()
}

// collectChecksums returns [Result.Checksums].
func (f *inputFiles) collectChecksums() map[string]string {
	checksums := map[string]string{}
	for _, name := range f.absent {
		checksums[name] = ""
	}
	for _, r := range f.hashed {
		checksum := hex.EncodeToString(r.hash.Sum(nil))
		if earlier, exists := checksums[r.name]; exists && earlier != checksum {
			checksum = "changed between two reads" // matches no file
		}
		checksums[r.name] = checksum
	}
	return checksums
}

// findFirst returns the first of names that exists, or "".
func (f *inputFiles) findFirst(names ...string) (string, error) {
	for _, name := range names {
		if exists, err := storage.Exists(f.ctx, name); exists || err != nil {
			return name, err
		}
		f.absent = append(f.absent, name)
	}
	return "", nil
}

// openFile refuses a file that is larger than maxBytes without reading it.
func (f *inputFiles) openFile(name string, maxBytes int64) (io.ReadCloser, error) {
	info, err := storage.Stat(f.ctx, name)
	if err = cmp.Or(f.ctx.Err(), err); err != nil {
		f.absent = append(f.absent, name)
		return nil, err
	}
	if info.Size > maxBytes {
		return nil, fmt.Errorf("%s: the file is over the limit of %d MiB", name, maxBytes>>20)
	}
	file, err := storage.Open(f.ctx, name)
	if err != nil {
		return nil, err
	}
	checksum := sha256.New()
	r := &hashingReader{Reader: io.TeeReader(file, checksum), file: file, name: name, hash: checksum, isStream: info.Stream}
	f.read, f.hashed = append(f.read, name), append(f.hashed, r)
	return r, nil
}

// parseFile calls parse on a file's contents, decompressed if name ends in .gz.
func (f *inputFiles) parseFile(name string, maxBytes int64, parse func(io.Reader) error) error {
	file, err := f.openFile(name, maxBytes)
	if err != nil {
		return err
	}
	defer file.Close()
	var content io.Reader = file
	if strings.HasSuffix(name, ".gz") {
		content, err = gzip.NewReader(file)
	}
	if err == nil {
		err = parse(content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// readValPal reads the CLDF tables in dir/cldf, or else in dir.
func (f *inputFiles) readValPal(dir string) ([]*valpal.Language, error) {
	forms, err := f.findFirst(storage.Join(dir, "cldf", "forms.csv"), storage.Join(dir, "forms.csv"))
	if err != nil || forms == "" {
		return nil, cmp.Or[error](err, notFoundError("ValPal's forms.csv not found in "+dir+" or its cldf subdirectory"))
	}
	dir = storage.Dir(forms)
	languages, err := valpal.Read(func(name string) (io.ReadCloser, error) {
		return f.openFile(storage.Join(dir, name), corpus.MaxTextBytes)
	})
	if err != nil {
		return nil, fmt.Errorf("ValPal in %s: %w", dir, err)
	}
	return languages, nil
}

// locateTables resolves the tables' names in the data directory, gzipped or not. The paper style
// skips missing tables. The linked style would silently lose accuracy, so it fails.
func (c *compiler) locateTables(tables []table) (found []table, err error) {
	var missing []string
	for _, t := range tables {
		var path string
		if c.Data != "" {
			if path, err = c.files.findFirst(fetch.ListGzipVariants(storage.Join(c.Data, t.name))...); err != nil {
				return nil, err
			}
		}
		if path != "" {
			found = append(found, table{path, t.parse})
		} else {
			missing = append(missing, t.name)
		}
	}
	switch {
	case c.Style != Linked || missing == nil:
		return found, nil
	case c.Data == "":
		return nil, notFoundError("the linked style needs lexicons: pass their directory as --data, or use --style paper")
	}
	return nil, notFoundError(fmt.Sprintf("the linked style lacks %s in %s", strings.Join(missing, ", "), c.Data))
}

// A notFoundError is a message that matches [fs.ErrNotExist].
type notFoundError string

func (e notFoundError) Error() string { return string(e) }
func (notFoundError) Unwrap() error   { return fs.ErrNotExist }

// addFetchHint appends to err the `rolecast fetch` command, if any, that downloads the missing files.
func (c *compiler) addFetchHint(err error) error {
	dataDir := c.Data
	if dataDir == "" && storage.Base(c.ValPal) == "valpal" {
		dataDir = storage.Dir(storage.Join(c.ValPal))
	}
	dataDir = cmp.Or(dataDir, "data")
	required := ListLexiconFiles(c.Style, c.Lang, !c.NoExtension)
	if c.language == nil {
		required = append(required, "valpal")
	}
	for _, name := range c.files.absent {
		if relative, ok := strings.CutPrefix(storage.Join(name), storage.Join(dataDir)+"/"); ok || storage.Join(dataDir) == "." {
			required = append(required, relative)
		}
	}
	return fetch.AddFetchHint(c.files.ctx, err, dataDir, required)
}
