package workflow

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rolecast/rolecast"
	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/langcode"
	"github.com/rolecast/rolecast/internal/progress"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/srl"
)

// chunkWords is how many words Label passes to the model at once: enough for batches with little padding.
const chunkWords = 32 << 10

// LabelParams describe a run of [Label].
type LabelParams struct {
	rolecast.Options
	corpus.Params
	Inputs []string
	// GoldPredicates labels the predicates that the input marks instead of identifying them.
	GoldPredicates bool
	// MaxRejects is the fraction of the input that may be unreadable: see [corpus.RejectCounter].
	MaxRejects float64
}

// Label streams labelled sentences to output in input order, without Beam. It logs and skips
// unreadable records, and checks MaxRejects after writing all the others.
func Label(ctx context.Context, p LabelParams, output *corpus.Writer) error {
	if err := cmp.Or(langcode.Validate(p.Lang), corpus.ValidateMaxRejects(p.MaxRejects)); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Reading overlaps loading and labelling. Label does not wait for the goroutine to exit,
	// because a read of standard input cannot be interrupted.
	reader := chunkReader{LabelParams: p, chunks: make(chan []srl.Sentence)}
	go func() {
		defer close(reader.chunks)
		reader.err = reader.readInputs(ctx)
	}()

	labeler, err := rolecast.Open(ctx, p.Options)
	if err != nil {
		return err
	}
	defer labeler.Close()
	meter := progress.Start(ctx, "label", "sentences", 0)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case chunk, ok := <-reader.chunks:
			if !ok {
				return reader.err
			}
			if err := labeler.LabelSentences(ctx, p.Lang, chunk, p.GoldPredicates); err != nil {
				return err
			}
			if err := writeSentences(output, chunk); err != nil {
				return err
			}
			meter.Add(int64(len(chunk)))
		}
	}
}

func writeSentences(output *corpus.Writer, sentences []srl.Sentence) error {
	for _, s := range sentences {
		if err := output.Write(s); err != nil {
			return err
		}
	}
	return output.Flush()
}

// A chunkReader sends the sentences of all inputs to chunks, about chunkWords at a time.
type chunkReader struct {
	LabelParams
	// err is set before chunks is closed.
	chunks chan []srl.Sentence
	err    error

	pending      []srl.Sentence
	pendingWords int
	rejects      corpus.RejectCounter
}

func (r *chunkReader) readInputs(ctx context.Context) error {
	for _, name := range r.Inputs {
		if err := r.readFile(ctx, name); err != nil {
			return err
		}
	}
	return cmp.Or(r.sendChunk(ctx), r.rejects.Check(r.MaxRejects))
}

func (r *chunkReader) readFile(ctx context.Context, name string) error {
	file, err := storage.Open(ctx, name)
	if err != nil {
		return err
	}
	defer file.Close()
	wordCount, isAnnotated := 0, false
	for s, err := range corpus.Read(file, name, r.Params) {
		if accepted, err := r.rejects.Add(err, s); err != nil {
			return err
		} else if !accepted {
			continue
		}
		wordCount, isAnnotated = wordCount+len(s.Words), isAnnotated || s.Annotated
		if r.GoldPredicates && !isAnnotated && wordCount >= chunkWords {
			break
		}
		r.pending, r.pendingWords = append(r.pending, s), r.pendingWords+len(s.Words)
		if r.pendingWords >= chunkWords {
			if err := r.sendChunk(ctx); err != nil {
				return err
			}
		}
	}
	if r.GoldPredicates && wordCount > 0 && !isAnnotated {
		return fmt.Errorf("%s marks no predicates: omit --predicates gold", name)
	}
	return nil
}

func (r *chunkReader) sendChunk(ctx context.Context) error {
	select {
	case r.chunks <- r.pending:
		r.pending, r.pendingWords = nil, 0
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
