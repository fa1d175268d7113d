package fetch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/rolecast/rolecast/internal/testenv"
)

func TestEveryFileIsPinnedAndLicensed(t *testing.T) {
	if err := yaml.Load(catalogYAML, new([]Collection), yaml.WithKnownFields()); err != nil {
		t.Fatal(err)
	}
	pinned := regexp.MustCompile(`^https://.*/([0-9a-f]{12,40}|r\d\.\d|v7)(/|$)`)
	for _, c := range LoadCatalog() {
		for _, f := range c.Files {
			if f.SHA256 == "" && (f.MemberLines == 0 || !strings.Contains(f.URL, "/europarl/v7/")) {
				t.Errorf("%s/%s has no checksum", c.Name, f.Path)
			}
			if c.Licence == "" || c.Publisher == "" || !pinned.MatchString(f.URL) || derivations[f.Derive] == nil {
				t.Errorf("%s has %+v, by %q under %q", c.Name, f, c.Publisher, c.Licence)
			}
		}
	}
}

func TestChecksumsMatchPublicData(t *testing.T) {
	data := testenv.RequireData(t, ".")
	for _, c := range LoadCatalog() {
		for _, f := range c.Files {
			if err := f.verifyChecksum(t.Context(), filepath.Join(data, c.Name, f.Path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s/%s: %v", c.Name, f.Path, err)
			}
		}
	}
}

func TestSelectCollections(t *testing.T) {
	selected, err := SelectCollections([]string{"up-1.0/de", "europarl"})
	if err != nil || len(selected) != 2 || len(selected[0].Files) != 1 || len(selected[1].Files) != 4 {
		t.Errorf("SelectCollections = %v, %v, expected one file of up-1.0 and four of europarl", selected, err)
	}
	if _, err := SelectCollections([]string{"up-1.0/xx"}); err == nil {
		t.Error("SelectCollections took a language that the collection lacks")
	}
}

func TestExplainNamesOnlyWhatIsMissing(t *testing.T) {
	data := filepath.Join(t.TempDir(), "Mia's data")
	if err := errors.Join(os.MkdirAll(data+"/verb-forms", 0o777), os.WriteFile(data+"/verb-forms/de-verbs.csv.gz", nil, 0o666)); err != nil {
		t.Fatal(err)
	}
	patterns := []string{"", "mine.txt", "verb-forms/de-verbs.csv", "./europarl/europarl.de-en.*", "valpal/"}
	actual := AddFetchHint(t.Context(), fs.ErrNotExist, data, patterns).Error()
	if expected := "rolecast fetch valpal europarl/de --data '" + filepath.Dir(data) + `/Mia'\''s data'`; !strings.HasSuffix(actual, expected) {
		t.Errorf("Explain = %q, expected it to end in %q", actual, expected)
	}
	if actual := AddFetchHint(t.Context(), fs.ErrNotExist, data, patterns[:3]).Error(); strings.Contains(actual, "fetch") {
		t.Errorf("Explain = %q, though no fetch would help", actual)
	}
}
