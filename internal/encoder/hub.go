package encoder

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gomlx/go-huggingface/hub"

	"github.com/rolecast/rolecast/internal/encoder/bert"
)

// The encoders of the two papers, by their names on Hugging Face.
const (
	MBERT = "google-bert/bert-base-multilingual-cased"
	XLMR  = "FacebookAI/xlm-roberta-base"
)

// hubModels pins the encoders that can be named. A name therefore keeps its meaning, the cache
// is used without a request, and a [Spec] can be computed before the download.
var hubModels = map[string]struct{ revision, digest, architecture string }{
	MBERT: {"3f076fdb1ab68d5b2880cb87a0886f315b8146f8", "f5477a5a07277875faf504cab2aa7365c62b191f3ef949ba8b09f8c808e2ab1f", bert.BERT},
	XLMR:  {"e73636d4f797dec63c3081bb6ed5c7b0bb3f2089", "29fff5b338c21d6471bf51b8337461b26b4a90642b50cd2c6632ce91e177549c", bert.XLMR},
}

// Both hub models are of base size.
const hubLayers, hubWidth = 12, 768

// ListDownloads returns the directory of each named encoder, or "" if it is not downloaded.
func ListDownloads(context.Context) map[string]string {
	dirs := map[string]string{}
	for name := range hubModels {
		if dirs[name] = ""; isDownloaded(name) {
			dirs[name] = getSnapshotDir(name)
		}
	}
	return dirs
}

func isDownloaded(name string) bool {
	return !slices.ContainsFunc(listFiles(getSnapshotDir(name)), func(path string) bool { return !fileExists(path) })
}

func getSnapshotDir(name string) string {
	return filepath.Join(getHubCacheDir(), "models--"+strings.ReplaceAll(name, "/", "--"), "snapshots", hubModels[name].revision)
}

// getHubCacheDir follows Hugging Face's own client, which expands "~" and variables in the path.
func getHubCacheDir() string {
	dir := hub.DefaultCacheDir()
	if hfHome := os.Getenv("HF_HOME"); hfHome != "" {
		dir = hfHome + "/hub"
	}
	dir = cmp.Or(os.Getenv("HF_HUB_CACHE"), dir)
	if dir == "~" || strings.HasPrefix(dir, "~/") {
		dir = "${HOME}" + dir[1:]
	}
	return filepath.Clean(os.ExpandEnv(dir))
}

func downloadModel(ctx context.Context, name string) error {
	slog.InfoContext(ctx, fmt.Sprintf("encoder: downloading %s to %s", name, getHubCacheDir()))
	repo := hub.New(name).WithRevision(hubModels[name].revision).WithCacheDir(getHubCacheDir()).WithProgressBar(false)
	repo.Verbosity = 0
	if _, err := repo.DownloadFilesCtx(ctx, sourceFiles...); err != nil {
		return fmt.Errorf("download encoder %s: %w: check the connection, or name a directory that holds the encoder", name, err)
	}
	return nil
}
