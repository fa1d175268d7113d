package config

import (
	"time"
)

// Refresh configures what a later run of the recipe may replace.
type Refresh struct {
	// FixedModel keeps the final model once it exists. Later runs only embed and
	// score the target's text.
	FixedModel bool `yaml:"fixed_model"`
	// Margin is the maximum regression of a new model from the current one, in F1 points, on
	// the dev sets that Dev names.
	Margin float64 `yaml:"margin"`
	Dev    string  `yaml:"dev"`
	// KeepDays is the retention period of a replaced run, during which a rollback can restore it.
	KeepDays float64 `yaml:"keep_days"`
}

// The values of [Refresh.Dev]. A model selected on the target's dev set is not zero-shot.
const (
	SourceDev = "source"
	TargetDev = "target"
)

// MaxMargin is the margin that disables the regression check.
const MaxMargin = 100

// maxKeepDays keeps the retention period within the range of time.Duration.
const maxKeepDays = 36500

var defaultRefresh = Refresh{Margin: 2, Dev: SourceDev, KeepDays: 7}

// GetRetention returns KeepDays as a duration.
func (r Refresh) GetRetention() time.Duration {
	return time.Duration(r.KeepDays * float64(24*time.Hour))
}
