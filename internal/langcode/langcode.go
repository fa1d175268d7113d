// Package langcode validates and normalises language codes.
package langcode

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/language"
)

var (
	codePattern = regexp.MustCompile(`^([A-Za-z]{2,3}([-_][A-Za-z0-9]+)*|[A-Za-z0-9]{4}[0-9]{4})$`)
	// subtagPattern matches a subtag with the separator before it.
	subtagPattern = regexp.MustCompile(`[-_][a-z0-9]+`)
)

// Validate accepts an ISO 639 code, with any subtags, or a Glottocode. A valid code is
// also safe as a directory name.
func Validate(code string) error {
	if !codePattern.MatchString(code) {
		return fmt.Errorf("%q is not a language code: use one such as de or zh-TW", code)
	}
	return nil
}

// ToBase reduces a code such as zh-TW or deu to the shortest code of its base language.
func ToBase(code string) string {
	code, _, _ = strings.Cut(strings.ReplaceAll(strings.ToLower(code), "_", "-"), "-")
	if base, err := language.ParseBase(code); err == nil {
		return base.String()
	}
	return code
}

// NormalizeCase returns code in the letter case of BCP 47, as in zh-Hant-TW. Call it before
// a code becomes part of a cache key or a path. Unlike [language.Parse], it never replaces
// a subtag or separator, which would change the keys of stored datasets.
func NormalizeCase(code string) string {
	return subtagPattern.ReplaceAllStringFunc(strings.ToLower(code), func(subtag string) string {
		switch len(subtag) {
		case len("-TW"):
			return strings.ToUpper(subtag)
		case len("-Hant"):
			return strings.ToUpper(subtag[:2]) + subtag[2:]
		}
		return subtag
	})
}
