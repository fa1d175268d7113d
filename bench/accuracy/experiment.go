package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"

	"go.yaml.in/yaml/v4"

	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
)

// An experiment trains and caches models with the rolecast binary. Its error is sticky: after
// the first one its methods do nothing, so that table builders need no error handling.
type experiment struct {
	ctx                  context.Context
	rolecast, data, work string
	backend              network.Backend
	// labels caches the results of labelTreebank.
	labels map[string]predictions
	err    error
}

func (e *experiment) recordError(err error) bool {
	if e.err == nil {
		e.err = err
	}
	return e.err != nil
}

// A recipe is a decoded recipe file.
type recipe map[string]any

func (e *experiment) readRecipe(name string) recipe {
	text, err := os.ReadFile(filepath.Join("recipes", name+".yaml"))
	e.recordError(err)
	return e.mergeYAML(recipe{}, "%s", text)
}

// mergeYAML returns a copy of r with the formatted YAML merged in, two levels deep.
func (e *experiment) mergeYAML(r recipe, format string, args ...any) recipe {
	var changes map[string]any
	e.recordError(yaml.Unmarshal(fmt.Appendf(nil, format, args...), &changes))
	changed := maps.Clone(r)
	for key, value := range changes {
		section, isSection := value.(map[string]any)
		if old, ok := r[key].(map[string]any); ok && isSection {
			old = maps.Clone(old)
			maps.Copy(old, section)
			value = old
		}
		changed[key] = value
	}
	return changed
}

// trainSource returns the directory of r's model before any training on the target language.
func (e *experiment) trainSource(r recipe) string {
	return e.trainRecipe(recipe{"encoder": r["encoder"], "sources": r["sources"], "model": r["model"], "training": r["training"]}, "")
}

// trainRecipe returns the directory of r's final model, initialized from the model from unless that is "".
func (e *experiment) trainRecipe(r recipe, from string) string {
	name := digest.Compute(r, filepath.Base(from))
	dir := filepath.Join(e.work, "models", name)
	if _, err := labeler.ReadConfig(e.ctx, dir); !errors.Is(err, fs.ErrNotExist) || e.err != nil {
		e.recordError(err)
		return dir
	}
	// Recipes with the same encoder share a work directory, to reuse its datasets.
	work, file := filepath.Join(e.work, digest.Compute(r["encoder"])), filepath.Join(dir, "recipe.yaml")
	text, err := yaml.Marshal(r)
	e.recordError(errors.Join(err, os.MkdirAll(dir, 0o755), os.WriteFile(file, text, 0o644)))
	e.runRolecast("run", file, "--data", e.data, "--work", work, "--from", from, "--until", "em", "--accept")
	if model, err := labeler.Load(e.ctx, filepath.Join(work, "model")); !e.recordError(err) {
		e.recordError(model.Save(e.ctx, dir))
	}
	return dir
}

func (e *experiment) runRolecast(args ...string) {
	if e.err != nil {
		return
	}
	cmd := exec.CommandContext(e.ctx, e.rolecast, args...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	if err := cmd.Run(); err != nil {
		e.recordError(fmt.Errorf("%s: %w", cmd, err))
	}
}
