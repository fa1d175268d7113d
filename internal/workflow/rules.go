package workflow

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"slices"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/internal/rules/compile"
	"github.com/rolecast/rolecast/internal/storage"
)

// A compilation records how the rule file was compiled.
type compilation struct {
	// Settings is a digest of the recipe's rules section and of the versions of rolecast, the
	// compiler and the corpus parser, which reads the English training data for the compiler.
	Settings string `json:"settings"`
	// Files has the checksum of the rule file and of every input, with "" for an absent one.
	Files map[string]string `json:"files"`

	// ruleFile is nil if the stored rule file is up to date.
	ruleFile  []byte
	verbCount int
}

// newRulesStep returns the step that compiles the target's rules. Its cache key is the rule
// file's checksum, so a change of inputs that compiles to the same rules invalidates nothing.
func (r run) newRulesStep() Step {
	output := r.Work.RulesFile()
	return Step{
		Name: "rules", Stage: Rules, Output: output,
		CacheKey: func(ctx context.Context) (cacheKey, error) {
			compiled, err := r.compileRules(ctx)
			if err != nil {
				return cacheKey{}, err
			}
			stored, err := computeChecksums(ctx, output)
			return cacheKey{expected: compiled.Files[output], stored: stored[output]}, err
		},
		Run: func(ctx context.Context) error {
			compiled, err := r.compileRules(ctx)
			if err != nil || compiled.ruleFile == nil {
				return err
			}
			if err := storage.WriteFile(ctx, output, compiled.ruleFile); err != nil {
				return err
			}
			slog.InfoContext(ctx, fmt.Sprintf("%s: %s rules for %d verbs", output, r.Rules.Style, compiled.verbCount))
			return storage.WriteJSON(ctx, r.Work.RuleInputsFile(), compiled)
		},
	}
}

// compileRules compiles the rules in memory, or returns the stored record if it is up to date.
func (r run) compileRules(ctx context.Context) (*compilation, error) {
	params := compile.Params{
		Style: r.Rules.Style, Lang: r.Target.Lang, ValPal: r.resolvePath(r.Rules.ValPal), Data: r.params.Data,
		NoExtension: !r.Rules.Extension, Overrides: r.resolvePath(r.Rules.Overrides),
		Forms: r.resolvePaths(r.Rules.Forms...), Wordnets: r.resolvePaths(r.Rules.Wordnets...), Frames: r.resolvePaths(r.Rules.Frames...),
	}
	settings := digest.Compute(params, r.Work, dataset.GetBuildVersion(), compile.Version, corpus.ParserVersion)

	// An unreadable record is a cache miss.
	var stored compilation
	if data, err := storage.ReadFile(ctx, r.Work.RuleInputsFile()); err == nil && json.Unmarshal(data, &stored) == nil && stored.Settings == settings {
		checksums, err := computeChecksums(ctx, slices.Collect(maps.Keys(stored.Files))...)
		if err != nil || maps.Equal(checksums, stored.Files) {
			return &stored, err
		}
	}

	result, err := compile.Compile(ctx, params)
	if err != nil {
		return nil, err
	}
	var ruleFile bytes.Buffer
	if err := result.Set.Write(&ruleFile); err != nil {
		return nil, err
	}
	result.Checksums[r.Work.RulesFile()] = fmt.Sprintf("%x", sha256.Sum256(ruleFile.Bytes()))
	return &compilation{settings, result.Checksums, ruleFile.Bytes(), result.Set.CountVerbs()}, nil
}

// computeChecksums returns each file's SHA-256, or "" if it does not exist.
func computeChecksums(ctx context.Context, names ...string) (map[string]string, error) {
	checksums := map[string]string{}
	for _, name := range names {
		checksum, err := dataset.ComputeChecksum(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			checksum = ""
		} else if err != nil {
			return nil, err
		}
		checksums[name] = checksum
	}
	return checksums, nil
}
