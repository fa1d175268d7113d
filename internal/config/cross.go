package config

import (
	"github.com/rolecast/rolecast/internal/model/network"
)

// CrossLingual holds the settings of cross-lingual training on the target's text and its
// translation, which follows EM. Its E-step uses EM's estep and w, and no projection.
type CrossLingual struct {
	// Steps is the number of four-part training steps; 0 disables the phase.
	Steps int `yaml:"steps" json:"Steps"`
	// CompressorSteps come first, and train the compressor alone on the sources.
	CompressorSteps int                `yaml:"compressor_steps" json:"CompressorSteps"`
	Compressor      network.Compressor `yaml:"compressor" json:"Compressor"`
	// Rules enables the second part of each step, the E-step and M-step on the target.
	Rules bool `yaml:"rules" json:"Rules"`
	// LearningRate applies to the labeler. The compressor uses that of [Training].
	LearningRate float64 `yaml:"learning_rate" json:"LearningRate"`
}

var defaultCross = CrossLingual{
	CompressorSteps: 300, Compressor: network.Compressor{Hidden: 256, Layers: 2, RoleWidth: 30},
	Rules: true, LearningRate: 5e-4,
}

// HasCrossLingualPhase reports whether the recipe has cross-lingual training.
func (r *Recipe) HasCrossLingualPhase() bool { return r.CrossLingual.Steps > 0 }

// TrainsOnTarget reports whether EM or cross-lingual training runs. Both read the target's text and the sources.
func (r *Recipe) TrainsOnTarget() bool { return r.EM.Rounds > 0 || r.HasCrossLingualPhase() }

// NeedsPairs reports whether the target's text is embedded with its translation.
func (r *Recipe) NeedsPairs() bool { return r.EM.Projection > 0 || r.HasCrossLingualPhase() }
