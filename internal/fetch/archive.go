package fetch

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
)

// A memberVisitor reads one member of an archive, or the whole of any other download.
type memberVisitor func(name string, content io.Reader) error

// A memberWalker calls a visitor for each member, and stops at the first error.
type memberWalker func(memberVisitor) error

// walkMembers visits the members of the download at localPath that match f.Members.
func (f File) walkMembers(localPath string, visit memberVisitor) error {
	matched := false
	err := f.walkDownload(localPath, func(name string, content io.Reader) error {
		if ok, _ := path.Match(f.Members, name); !ok {
			return nil
		}
		matched = true
		var lineCount lineCounter
		err := visit(name, io.TeeReader(content, &lineCount))
		if err == nil && f.MemberLines > 0 && int(lineCount) != f.MemberLines {
			return fmt.Errorf("%s has %d lines, but the published release has %d", name, lineCount, f.MemberLines)
		}
		return err
	})
	if err == nil && !matched {
		return fmt.Errorf("the archive has no %s", f.Members)
	}
	return err
}

// A lineCounter counts the newlines that are written to it.
type lineCounter int

func (c *lineCounter) Write(data []byte) (int, error) {
	*c += lineCounter(bytes.Count(data, []byte("\n")))
	return len(data), nil
}

func (f File) walkDownload(localPath string, visit memberVisitor) error {
	if strings.HasSuffix(f.URL, ".zip") {
		return walkZip(localPath, visit)
	}
	file, err := os.Open(localPath)
	if err != nil {
		return err
	}
	defer file.Close()
	if f.Members == "" {
		return visit("", file)
	}
	content, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	if err := walkTar(content, visit); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, content) // verifies gzip's CRC, which comes last
	return err
}

func walkZip(localPath string, visit memberVisitor) error {
	archive, err := zip.OpenReader(localPath)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, member := range archive.File {
		content, err := member.Open()
		if err != nil {
			return err
		}
		if err := errors.Join(visit(member.Name, content), content.Close()); err != nil {
			return err
		}
	}
	return nil
}

func walkTar(r io.Reader, visit memberVisitor) error {
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && header.Typeflag == tar.TypeReg {
			err = visit(path.Clean(header.Name), archive)
		}
		if err != nil {
			return err
		}
	}
}
