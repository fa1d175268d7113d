// Package report renders a run as one self-contained HTML page. It computes statistics from
// the values that it is given, and neither reads a work directory nor runs a model.
package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/evaluation"
	"github.com/rolecast/rolecast/internal/rules"
)

// A Run is the data of one page. Any field may be empty, and its section then says so.
type Run struct {
	// Name is the work directory, and Recipe the text of its recipe.
	Name, Recipe string
	// Sources are the languages of the labelled training data.
	Sources         []string
	Target, Encoder string
	ZeroShot        bool
	// Notes are warnings shown at the top of the page.
	Notes []string

	Phases []Phase
	// ValidationLang is the language of the dev set that scored each epoch, if any.
	ValidationLang string
	// Models are in training order.
	Models []Model
	// DevSets has the last model's statistics, ending with the target's dev set if there is one.
	DevSets []*DevStats

	// ESteps has each round's frame counts. Violations describes the last round.
	ESteps     []EStep
	Violations *Violations
	// RuleCheck measures the rules on the target's dev set.
	RuleCheck *rules.Report

	Gallery *Gallery
}

// A Phase is the training of one model. Its epochs count steps from its own start.
type Phase struct {
	Name   string
	Epochs []Epoch
}

// An Epoch is a point on the training curves.
type Epoch struct {
	Step                  int
	Loss, Given, EndToEnd float64
}

// A Model has scores for each of the run's dev sets.
type Model struct {
	Name   string
	Scores []Scores
}

// Scores has the scores with gold predicates, and with predicted ones.
type Scores struct{ Given, EndToEnd evaluation.Scores }

// An EStep has the counts of one round's frame dataset.
type EStep struct {
	Name string
	dataset.Counts
}

// GetMainDev returns the dev set that is shown in detail, or nil.
func (r *Run) GetMainDev() *DevStats {
	if len(r.DevSets) == 0 {
		return nil
	}
	return r.DevSets[len(r.DevSets)-1]
}

var (
	//go:embed page/*.html
	templates embed.FS
	//go:embed page/style.css
	style string
	//go:embed page/search.js
	script string
)

// Doctype is the start of every page.
const Doctype = "<!doctype html>"

// Write writes the page.
func (r *Run) Write(w io.Writer) error {
	// The page's content security policy allows only the script with this hash.
	hash := sha256.Sum256([]byte(script))
	page, err := template.New("page.html").Funcs(template.FuncMap{
		"style":          func() template.CSS { return template.CSS(style) },
		"script":         func() template.JS { return template.JS(script) },
		"scriptHash":     func() string { return base64.StdEncoding.EncodeToString(hash[:]) },
		"join":           strings.Join,
		"formatCount":    func(n int) string { return humanize.Comma(int64(n)) },
		"formatFloat":    func(x float64) string { return fmt.Sprintf("%.1f", x) },
		"formatChange":   func(x float64) string { return strings.Replace(fmt.Sprintf("%+.1f", x), "-", "−", 1) },
		"computePercent": computePercent,
	}).ParseFS(templates, "page/*.html")
	if err != nil {
		return err
	}
	return page.Execute(w, r)
}

// computePercent returns 0 if whole is 0.
func computePercent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }
