package labeler_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/labeler/labelertest"
)

var storedSpec = encoder.Spec{Name: "stored", Digest: "d", Layers: []int{1}, Width: 4}

func TestLoadSucceedsWhileTheModelIsReplaced(t *testing.T) {
	dir := labelertest.WriteRandomModel(t, storedSpec, 1)
	models := []*labeler.Bundle{labelertest.NewRandomModel(t, labelertest.SmallConfig, storedSpec, 2), labelertest.NewRandomModel(t, labelertest.SmallConfig, storedSpec, 3)}
	// A worker that stages a model lists its files first and copies them later.
	listedFiles, err := labeler.ListModelFiles(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := range 20 {
			if err := models[i%2].Save(t.Context(), dir); err != nil {
				t.Error(err)
			}
		}
	})
	for range 200 {
		if _, err := labeler.Load(t.Context(), dir); err != nil {
			t.Error(err)
		}
	}
	writer.Wait()
	for _, name := range listedFiles {
		if _, err := os.Stat(name); err != nil {
			t.Errorf("a file of the replaced model is gone: %v", err)
		}
	}
}

func TestPruneDeletesOnlyExpiredModelFiles(t *testing.T) {
	dir, latest := labelertest.WriteRandomModel(t, storedSpec, 1), labelertest.NewRandomModel(t, labelertest.SmallConfig, storedSpec, 2)
	if err := errors.Join(latest.Save(t.Context(), dir), os.WriteFile(filepath.Join(dir, "weights-notes.txt"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	expired := time.Now().Add(-2 * time.Hour)
	err := filepath.WalkDir(dir, func(name string, _ os.DirEntry, err error) error {
		return errors.Join(err, os.Chtimes(name, expired, expired))
	})
	if err := errors.Join(err, labeler.Prune(t.Context(), dir)); err != nil {
		t.Fatal(err)
	}
	actual, _ := filepath.Glob(filepath.Join(dir, "weights-*"))
	if expected := []string{filepath.Join(dir, latest.WeightsFile), filepath.Join(dir, "weights-notes.txt")}; !slices.Equal(actual, expected) {
		t.Errorf("after Prune the files are %v, expected %v", actual, expected)
	}
	if loaded, err := labeler.Load(t.Context(), dir); err != nil || loaded.Digest != latest.Digest || !loaded.Weights["projection"].Equal(latest.Weights["projection"]) {
		t.Errorf("Load does not return the model saved last: %v", err)
	}
}
