package storage

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const scheme = "gs://"

// IsRemote reports whether name is on Cloud Storage.
func IsRemote(name string) bool { return strings.HasPrefix(name, scheme) }

// Join is [filepath.Join], except that it preserves the gs:// scheme.
func Join(elem ...string) string {
	if len(elem) > 0 && IsRemote(elem[0]) {
		return scheme + path.Join(strings.TrimPrefix(elem[0], scheme), path.Join(elem[1:]...))
	}
	return filepath.Join(elem...)
}

// Dir returns all but the last element of name.
func Dir(name string) string {
	if rest, ok := strings.CutPrefix(name, scheme); ok {
		return scheme + path.Dir(rest)
	}
	return filepath.Dir(name)
}

// Base returns the last element of name.
func Base(name string) string { return filepath.Base(name) }

// Abs returns the absolute path of name, or its cleaned URL.
func Abs(name string) (string, error) {
	if IsRemote(name) {
		return Join(name), nil
	}
	return filepath.Abs(name)
}

// Rel returns a reference from the directory dir to target, for [Resolve]. Both must exist.
// The reference is relative, so that it stays valid when both move, unless only one of them
// is on Cloud Storage.
func Rel(dir, target string) (string, error) {
	if IsRemote(dir) != IsRemote(target) {
		return Abs(target)
	}
	from, err := resolveSymlinks(dir)
	if err != nil {
		return "", err
	}
	to, err := resolveSymlinks(target)
	if err != nil {
		return "", err
	}
	return filepath.Rel(strings.TrimPrefix(from, scheme), strings.TrimPrefix(to, scheme))
}

// Resolve returns the target of a reference that [Rel] returned for dir.
func Resolve(dir, reference string) (string, error) {
	if IsRemote(reference) || filepath.IsAbs(reference) {
		return reference, nil
	}
	from, err := resolveSymlinks(dir)
	return Join(from, reference), err
}

// resolveSymlinks returns the absolute path without symbolic links, which change the meaning of "..".
func resolveSymlinks(name string) (string, error) {
	name, err := Abs(name)
	if err != nil || IsRemote(name) {
		return name, err
	}
	return filepath.EvalSymlinks(name)
}

// GetCachePath returns a path in rolecast's subdirectory of the user's cache directory.
func GetCachePath(elem ...string) (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("cannot find the cache directory: %w", err)
	}
	return filepath.Join(dir, "rolecast", filepath.Join(elem...)), nil
}

// CheckOutput returns an error if writing the file output would overwrite one of inputs.
func CheckOutput(output string, inputs ...string) error {
	for _, input := range inputs {
		if IsSameFile(output, input) {
			return fmt.Errorf("output %s would overwrite input %s: choose another output path", output, input)
		}
	}
	return nil
}

// IsSameFile reports whether a and b name the same Cloud Storage object, or the same existing
// local file or directory, also through symbolic and hard links. Devices and pipes, such as
// a terminal, never compare equal.
func IsSameFile(a, b string) bool {
	if IsRemote(a) || IsRemote(b) {
		return Join(a) == Join(b)
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && !convertFileInfo(infoA).Stream && os.SameFile(infoA, infoB)
}
