// Command cpu benchmarks rolecast against the PyTorch baselines in bench/baselines, and prints
// Markdown tables. It times whole processes, from file to file, on the same text. It reads the model
// and rules from the work directory of a finished run. The machine must be otherwise idle:
// PyTorch's threads spin while they wait for a core, which would bias the results toward rolecast.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/workspace"
)

// allBenchmarks is in execution order. Linux includes a parent's peak memory in its children's,
// so the benchmarks that allocate in this process come last.
const allBenchmarks = "embed,train,score,label,job,commands,matrix"

// A suite holds the flags and the state of one invocation.
type suite struct {
	binary, python, baselinesDir, dataDir, workDir, recipePath, runDir string
	repeatCount, baselineEpochs                                        int
	scale                                                              float64
	jobDuration                                                        time.Duration
	ignoreCache                                                        bool

	modelConfig *labeler.ModelConfig
	// samples are saved in timings.json, keyed by everything that they depend on.
	samples map[string][]sample
	// fidelities are keyed by engine name, and results by benchmark name.
	fidelities map[string]fidelity
	results    map[string][]result
	// errs are failures that do not stop the other benchmarks.
	errs []error
}

func main() {
	s := suite{results: map[string][]result{}, samples: map[string][]sample{}}
	flag.StringVar(&s.binary, "rolecast", "bin/rolecast", "the binary to time")
	flag.StringVar(&s.python, "python", "python3", "an interpreter that has bench/requirements.txt")
	flag.StringVar(&s.baselinesDir, "baselines", "bench/baselines", "the directory of the baseline scripts")
	flag.StringVar(&s.dataDir, "data", "data", "the data directory")
	flag.StringVar(&s.workDir, "work", filepath.Join(os.TempDir(), "rolecast-bench"), "a directory for inputs, outputs and timings.json")
	flag.StringVar(&s.recipePath, "recipe", "recipes/de.yaml", "a German recipe")
	flag.StringVar(&s.runDir, "run", "", "the work directory of a finished run of the recipe; without it, the recipe is run and timed")
	flag.DurationVar(&s.jobDuration, "job-time", 0, "the duration of the run in -run, for the job benchmark")
	flag.IntVar(&s.baselineEpochs, "stock-epochs", 10, "the number of epochs assumed for the baseline in the job benchmark")
	selection := flag.String("rows", allBenchmarks, "the benchmarks to run; job and matrix imply embed, train and score")
	flag.IntVar(&s.repeatCount, "repeats", 2, "the number of timings in each median")
	flag.Float64Var(&s.scale, "scale", 1, "a factor on the size of the inputs")
	flag.BoolVar(&s.ignoreCache, "fresh", false, "time the baselines again, even if their timings are saved")
	flag.Parse()
	log.SetFlags(log.Ltime)
	if err := s.runBenchmarks(context.Background(), strings.Split(*selection, ",")); err != nil {
		log.Fatal(err)
	}
}

func (s *suite) runBenchmarks(ctx context.Context, selected []string) error {
	benchmarks := map[string]func(context.Context) error{
		"embed": s.benchmarkEmbed, "train": s.benchmarkTrain, "score": s.benchmarkScore, "label": s.benchmarkLabel,
		"job": s.reportJob, "commands": s.benchmarkCommands, "matrix": s.reportMatMulUtilization,
	}
	for _, name := range selected {
		if benchmarks[name] == nil {
			return fmt.Errorf("-rows: unknown benchmark %q: choose from %s", name, allBenchmarks)
		}
	}
	if s.repeatCount < 1 {
		return errors.New("-repeats must be at least 1")
	}
	if slices.Contains(selected, "job") || slices.Contains(selected, "matrix") {
		selected = append(selected, "embed", "train", "score")
	}
	if err := s.setUp(ctx); err != nil {
		return err
	}
	fmt.Printf("%d cores; medians of %d; encoder %s; %s model. Net rates exclude the time that the same command takes on one sentence. "+
		"Ratios are rolecast's speed divided by the baseline's.\n", runtime.NumCPU(), s.repeatCount, s.modelConfig.Encoder, s.modelConfig.Network.Architecture)
	for name := range strings.SplitSeq(allBenchmarks, ",") {
		if !slices.Contains(selected, name) {
			continue
		}
		if err := benchmarks[name](ctx); err != nil {
			log.Print(name, ": ", err)
			s.errs = append(s.errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	return errors.Join(s.errs...)
}

// setUp loads the saved timings and the model's configuration. Without -run, it first runs and times the recipe.
func (s *suite) setUp(ctx context.Context) (err error) {
	if s.workDir, err = filepath.Abs(s.workDir); err != nil {
		return err
	}
	if err := s.loadSamples(); err != nil {
		return err
	}
	if s.runDir == "" {
		s.runDir = s.workPath("job")
		if err := os.RemoveAll(s.runDir); err != nil {
			return err
		}
		log.Printf("timing a whole run; to skip this next time, pass -run %s", s.runDir)
		timing, _, err := measureProcess(s.newRolecastCommand("run", s.recipePath, "--data", s.dataDir, "--work", s.runDir, "--device", "cpu"))
		if err != nil {
			return err
		}
		s.jobDuration = time.Duration(timing.Seconds * float64(time.Second))
	}
	s.modelConfig, err = labeler.ReadConfig(ctx, s.modelDir())
	return err
}

func (s *suite) workPath(elem ...string) string {
	return filepath.Join(s.workDir, filepath.Join(elem...))
}
func (s *suite) modelDir() string { return workspace.Workspace(s.runDir).ModelDir() }
