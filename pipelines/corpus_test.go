package pipelines

import (
	"os"
	"testing"

	"github.com/rolecast/rolecast/internal/corpus"
)

func TestHashInputFailsIfFileChangesDuringParse(t *testing.T) {
	path := writeLines(t, t.TempDir()+"/in.txt", generateLines(1, 10)...)
	_, err := hashInput(t.Context(), path, func(corpus.Source) error { return os.Truncate(path, 20) })
	assertErrorContains(t, err, "in.txt changed while it was being read")
}
