package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rolecast/rolecast/internal/encoder/encodertest"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
	"github.com/rolecast/rolecast/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"rolecast": main})
}

func tinyRecipe() string {
	return filepath.Join(testenv.FindRootDir(), "cmd", "rolecast", "testdata", "tiny.yaml")
}

// TestScripts runs the command as a user would. Each script finds a tiny encoder in
// $ENCODER, the demo's sample in $DEMO and a recipe for the two in $RECIPE. The
// condition [data] says that $DATA has the public corpora.
func TestScripts(t *testing.T) {
	library, err := onnxruntime.LoadLibrary()
	if err != nil {
		t.Fatal(err)
	}
	encoder, cache := encodertest.WriteTiny(t), t.TempDir()
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Condition: func(name string) (bool, error) {
			if name != "data" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			_, err := os.Stat(testenv.DataDir())
			return err == nil, nil
		},
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROLECAST_ONNXRUNTIME", library)
			env.Setenv("XDG_CACHE_HOME", cache)
			env.Setenv("ENCODER", encoder)
			env.Setenv("RECIPE", tinyRecipe())
			env.Setenv("DATA", testenv.DataDir())
			env.Setenv("DEMO", filepath.Join(testenv.FindRootDir(), "demo"))
			return os.Symlink(encoder, filepath.Join(env.WorkDir, "tiny"))
		},
	})
}
