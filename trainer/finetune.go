package trainer

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/gomlx/gomlx/core/tensors"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/srl"
)

// newFineTuningTask returns the source task of a recipe with From. It copies that model if it
// was trained on every source as it is now, and otherwise fine-tunes it on the sources.
func (j Job) newFineTuningTask(ctx context.Context, sources []source) (*Task, error) {
	base, err := labeler.ReadConfig(ctx, j.From)
	if err != nil {
		return nil, err
	}
	if base.Sources == nil {
		base.Sources = j.FromSources
	}
	// A model without Sources may still be recognised by its cache key.
	isTrained := base.CacheKey == computeCacheKey(base.Network, j.Training, config.Encoder{}, listSourceKeys(sources)) ||
		!slices.ContainsFunc(sources, func(s source) bool { return base.Sources[s.Lang] != s.computeCorpusDigest() })
	outputDir, keyParts := j.Work.RoundModelDir(0), []any{base.Digest}
	if !isTrained {
		keyParts = append(keyParts, j.Training, listSourceKeys(sources))
	}
	return j.newTask(outputDir, keyParts, func(ctx context.Context, cacheKey string) (*labeler.Bundle, error) {
		model, err := labeler.Load(ctx, j.From)
		if err != nil {
			return nil, err
		}
		if model.Digest != base.Digest {
			return nil, fmt.Errorf("%s was replaced while it was read: run the command again", j.From)
		}
		// Rules belong to the final model: see [Job.NewFinalTask].
		model.Rules, model.RulesWeight = nil, 0
		if isTrained {
			// Any training curve in outputDir is that of the replaced model.
			return model, storage.Remove(ctx, getCurvePath(outputDir))
		}
		slog.InfoContext(ctx, fmt.Sprintf("%s was not trained on the sources as they are now: fine-tuning it", j.From))
		return j.fitSources(ctx, model, sources, cacheKey)
	}), nil
}

// fitSources trains model on the sources, after adding their labels to its inventory. A model
// without weights is initialised randomly.
func (j Job) fitSources(ctx context.Context, model *labeler.Bundle, sources []source, cacheKey string) (*labeler.Bundle, error) {
	if err := validateSources(sources, model.Encoder); err != nil {
		return nil, err
	}
	stats, err := computeAllStats(ctx, sources)
	if err != nil {
		return nil, err
	}
	oldColumns := listOutputColumns(model.Inventory)
	newDecoder, oldLexicons := labeler.Decoder{Roles: []string{srl.NoRole}}, maps.Clone(model.Lexicons)
	if len(model.Decoders) > 0 {
		// A new language starts from a copy of the default decoder, which has labelled it so far.
		newDecoder = model.Decoders[0]
		newDecoder.Langs = nil
	}
	if model.Sources == nil {
		model.Sources = map[string]string{}
	}
	if model.Lexicons == nil {
		model.Lexicons = map[string]labeler.Lexicon{}
	}
	for i, s := range sources {
		addLabels(model, s, stats[i], newDecoder)
		if lexicon, isFound := findLexicon(oldLexicons, s.Lang); isFound {
			mergeLexicon(lexicon, stats[i].lexicon)
		} else {
			model.Lexicons[s.Lang] = stats[i].lexicon
		}
		model.Sources[s.Lang] = s.computeCorpusDigest()
	}
	for name, columns := range listOutputColumns(model.Inventory) {
		if weight := model.Weights[name]; weight != nil {
			if model.Weights[name], err = remapColumns(weight, oldColumns[name], columns); err != nil {
				return nil, err
			}
		}
	}
	return j.trainSources(ctx, model, sources, stats, cacheKey)
}

// An outputColumn identifies one logit of the network.
type outputColumn struct {
	decoderIndex int
	label        string
}

// listOutputColumns returns the columns of each weight matrix whose width depends on the
// inventory, by the weight's name in package network.
func listOutputColumns(inventory labeler.Inventory) map[string][]outputColumn {
	var predicates, roles, senses []outputColumn
	for i, decoder := range inventory.Decoders {
		predicates = append(predicates, outputColumn{decoderIndex: i})
		for _, role := range decoder.Roles {
			roles = append(roles, outputColumn{i, role})
		}
		for _, sense := range decoder.Senses {
			senses = append(senses, outputColumn{i, sense})
		}
	}
	return map[string][]outputColumn{
		"predicate/decoder": predicates, "sense/decoder": senses,
		"role/decoder": roles, "role/prior": roles, "role/biaffine": roles,
	}
}

// remapColumns turns weight [rows, len(oldColumns)*blockWidth] into [rows, len(newColumns)*blockWidth].
// Each label keeps its block of values, a new decoder gets the blocks of the default decoder, and
// a new label's block is zero.
func remapColumns(weight *tensors.Tensor, oldColumns, newColumns []outputColumn) (*tensors.Tensor, error) {
	rowCount, oldWidth := weight.Shape().Dim(0), weight.Shape().Dim(1)
	blockWidth := oldWidth / len(oldColumns)
	newWidth := blockWidth * len(newColumns)
	values := make([]float32, rowCount*newWidth)
	oldIndices := map[outputColumn]int{}
	for i, column := range oldColumns {
		oldIndices[column] = i
	}
	err := tensors.ConstFlatData(weight, func(oldValues []float32) {
		for newIndex, column := range newColumns {
			if column.decoderIndex > oldColumns[len(oldColumns)-1].decoderIndex {
				column.decoderIndex = 0
			}
			oldIndex, isOld := oldIndices[column]
			if !isOld {
				continue
			}
			for row := range rowCount {
				copy(values[row*newWidth+newIndex*blockWidth:], oldValues[row*oldWidth+oldIndex*blockWidth:][:blockWidth])
			}
		}
	})
	return tensors.FromFlatDataAndDimensions(values, rowCount, newWidth), err
}
