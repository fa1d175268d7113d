package dataset

import (
	"context"
	"regexp"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/storage"
)

// The paths in a dataset directory. pandas, Spark and DuckDB's DIR/*.parquet see only
// tableFile, since they skip names that start with an underscore.
const (
	tableFile = "part-rolecast.parquet" // the current version's rows: see table.go

	internalDir     = "_rolecast"
	manifestFile    = internalDir + "/manifest.json"
	fingerprintFile = internalDir + "/table.fingerprint"
	lockFile        = internalDir + "/lock"
	shardsDir       = internalDir + "/shards"  // KEY.parquet, and its metadata KEY.json
	historyDir      = internalDir + "/history" // DIGEST.json for each version
	sourcesDir      = internalDir + "/sources" // origins and rejects
	stagingDir      = internalDir + "/chunks"  // temporary files of the running job
	pinsDir         = internalDir + "/pins"    // paths of the frame datasets that pin this one
)

// The names that rolecast writes. It deletes no others.
var (
	shardPattern   = regexp.MustCompile(`^[0-9a-f]{32}\.(parquet|json)$`)
	sourcePattern  = regexp.MustCompile(`^(origins-[0-9a-f]{32}\.parquet|rejects-[0-9a-f]{32}\.jsonl)$`)
	stagingPattern = regexp.MustCompile(`^([0-9a-f]{32}\.jsonl|segment-\d+)$`)
	pinPattern     = regexp.MustCompile(`^[0-9a-f]{32}$`)
	// shardLinkPattern matches the top-level link to each shard, which earlier releases wrote
	// instead of tableFile.
	shardLinkPattern = regexp.MustCompile(`^part-\d{6,}-[0-9a-f]{32}\.parquet$`)
)

func shardPath(dir, key string) string         { return storage.Join(dir, shardsDir, key+".parquet") }
func shardMetadataPath(dir, key string) string { return storage.Join(dir, shardsDir, key+".json") }
func chunkPath(dir, key string) string         { return storage.Join(dir, stagingDir, key+".jsonl") }

func newStore(dir string) artifact.Store[*Manifest] {
	return artifact.Store[*Manifest]{
		Dir: dir, Pointer: manifestFile, HistoryDir: historyDir, Decode: decodeManifest,
		Owned: map[string]*regexp.Regexp{shardsDir: shardPattern, sourcesDir: sourcePattern},
	}
}

// OwnsFile reports whether name is a file or directory that rolecast writes at the top level
// of the dataset directory dir. An input pattern such as 'DIR/*' must skip those.
func OwnsFile(dir, name string) bool {
	base, _ := storage.ParseTempName(storage.Base(name))
	isOwned := base == internalDir || base == tableFile || shardLinkPattern.MatchString(base)
	return isOwned && storage.IsSameFile(dir, storage.Dir(name))
}

// ListChildDatasets returns the datasets directly under dir, such as the two sides of a parallel corpus.
func ListChildDatasets(ctx context.Context, dir string) ([]string, error) {
	entries, err := storage.List(ctx, dir)
	if err != nil {
		return nil, err
	}
	var dirs []string
	for _, entry := range entries {
		if !entry.IsDir {
			continue
		}
		if exists, err := storage.Exists(ctx, storage.Join(dir, entry.Name, manifestFile)); err != nil {
			return nil, err
		} else if exists {
			dirs = append(dirs, storage.Join(dir, entry.Name))
		}
	}
	return dirs, nil
}
