package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/internal/evaluation"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/srl"
)

// DevStats accumulates a model's scores, confusion counts and calibration on one dev set.
type DevStats struct {
	Lang string

	given, endToEnd evaluation.Accumulator
	// confusion and bins count the arguments predicted for gold predicates.
	confusion map[rolePair]int
	bins      [10]calibrationBin
}

// A rolePair is a word's gold and predicted roles. One of them may be [srl.NoRole].
type rolePair struct{ gold, predicted string }

func (p rolePair) String() string { return p.gold + ">" + p.predicted }

// A calibrationBin counts the predicted arguments in one tenth of the probability range.
type calibrationBin struct {
	count, correct int
	probabilitySum float64
}

func (b calibrationBin) getConfidence() float64 { return 100 * b.probabilitySum / float64(b.count) }
func (b calibrationBin) getAccuracy() float64   { return computePercent(b.correct, b.count) }

// NewDevStats returns empty statistics.
func NewDevStats(lang string) *DevStats { return &DevStats{Lang: lang, confusion: map[rolePair]int{}} }

// Add counts one sentence. given has the predictions for gold's predicates, in the same order,
// and endToEnd has those for the predicates that the model identified.
func (d *DevStats) Add(gold, given, endToEnd *srl.Sentence) {
	d.given.Add(gold, given)
	d.endToEnd.Add(gold, endToEnd)
	for i, goldFrame := range gold.Frames {
		for _, a := range goldFrame.Arguments {
			d.confusion[rolePair{a.Role, getRole(given.Frames[i], a.Word)}]++
		}
		for _, a := range given.Frames[i].Arguments {
			b := &d.bins[min(int(a.Probability*float32(len(d.bins))), len(d.bins)-1)]
			b.count++
			b.probabilitySum += float64(a.Probability)
			switch getRole(goldFrame, a.Word) {
			case a.Role:
				b.correct++
			case srl.NoRole:
				d.confusion[rolePair{srl.NoRole, a.Role}]++
			}
		}
	}
}

func getRole(f srl.Frame, word int) string {
	if i := slices.IndexFunc(f.Arguments, func(a srl.Argument) bool { return a.Word == word }); i >= 0 {
		return f.Arguments[i].Role
	}
	return srl.NoRole
}

// ComputeScores returns the scores of the sentences added so far.
func (d *DevStats) ComputeScores() Scores {
	return Scores{d.given.ComputeScores(), d.endToEnd.ComputeScores()}
}

// listFrequentRoles returns the n roles with the most gold plus predicted occurrences.
func (d *DevStats) listFrequentRoles(n int) []string {
	counts := rules.Counter{}
	for role, score := range d.given.ComputeScores().Roles {
		counts[role] = score.Gold + score.Predicted
	}
	var roles []string
	for _, role := range counts.ListMostCommon(n) {
		roles = append(roles, role.Name)
	}
	return roles
}

// A Calibration compares predicted probabilities with accuracy. All fields are in percent.
type Calibration struct {
	Confidence, Accuracy float64
	// Error is the expected calibration error: each bin's absolute gap, weighted by its count.
	Error float64
}

// ComputeCalibration returns nil if the model predicted no argument.
func (d *DevStats) ComputeCalibration() *Calibration {
	var all calibrationBin
	var gaps float64
	for _, b := range d.bins {
		all = calibrationBin{all.count + b.count, all.correct + b.correct, all.probabilitySum + b.probabilitySum}
		gaps += math.Abs(b.probabilitySum - float64(b.correct))
	}
	if all.count == 0 {
		return nil
	}
	return &Calibration{all.getConfidence(), all.getAccuracy(), 100 * gaps / float64(all.count)}
}

// The confusion matrix has maxConfusionRoles roles, and groups the rest as otherRoles.
const (
	maxConfusionRoles = 12
	otherRoles        = "other"
)

// A ConfusionRow counts the predicted roles of the words with one gold role.
type ConfusionRow struct {
	Role string
	// ShortName is the header of the role's column.
	ShortName string
	Cells     []ConfusionCell
}

// A ConfusionCell counts the words with one gold role and one predicted role.
type ConfusionCell struct {
	Count      int
	RowPercent float64
	Correct    bool
	// Pair is the cell's entry in [FrameView.Pairs], or "" if the cell groups several roles.
	Pair string
}

// BuildConfusionMatrix returns a square matrix whose columns are in the order of its rows.
func (d *DevStats) BuildConfusionMatrix() []ConfusionRow {
	roles := d.listFrequentRoles(maxConfusionRoles + 1)
	slices.Sort(roles[:min(len(roles), maxConfusionRoles)])
	if len(roles) > maxConfusionRoles {
		roles[maxConfusionRoles] = otherRoles
	}
	roles = append(roles, srl.NoRole)
	groupRole := func(role string) string {
		if slices.Contains(roles, role) {
			return role
		}
		return otherRoles
	}
	counts, totals := map[rolePair]int{}, rules.Counter{}
	for p, n := range d.confusion {
		counts[rolePair{groupRole(p.gold), groupRole(p.predicted)}] += n
		totals[groupRole(p.gold)] += n
	}

	var rows []ConfusionRow
	for _, gold := range roles {
		row := ConfusionRow{Role: formatRole(gold), ShortName: roleAbbreviator.Replace(formatRole(gold))}
		for _, predicted := range roles {
			p := rolePair{gold, predicted}
			cell := ConfusionCell{Count: counts[p], RowPercent: computePercent(counts[p], totals[gold])}
			if gold != otherRoles && predicted != otherRoles {
				cell.Correct, cell.Pair = gold == predicted, p.String()
			}
			row.Cells = append(row.Cells, cell)
		}
		rows = append(rows, row)
	}
	return rows
}

var roleAbbreviator = strings.NewReplacer("ARGM-", "", "ARG", "A")

func formatRole(role string) string {
	if role == srl.NoRole {
		return "none"
	}
	return role
}

// A RoleScore is the last model's score for a role on the main dev set.
type RoleScore struct {
	Role, Description string
	evaluation.Score
	// Change is the F1 difference from the run's first model.
	Change float64
}

// ListRoleScores returns the per-role scores, in descending order of gold count.
func (r *Run) ListRoleScores() []RoleScore {
	last, first := r.GetMainDev().ComputeScores().Given.Roles, r.Models[0].Scores[len(r.DevSets)-1].Given.Roles
	var scores []RoleScore
	for _, role := range r.GetMainDev().listFrequentRoles(len(last)) {
		scores = append(scores, RoleScore{role, roleDescriptions[role], last[role], last[role].F1 - first[role].F1})
	}
	slices.SortStableFunc(scores, func(a, b RoleScore) int { return cmp.Compare(b.Gold, a.Gold) })
	return scores
}

var roleDescriptions = map[string]string{
	"ARG0": "agent", "ARG1": "patient", "ARG2": "recipient, attribute", "ARG3": "starting point", "ARG4": "end point",
	"ARGM-ADJ": "adjectival", "ARGM-ADV": "adverbial", "ARGM-CAU": "cause", "ARGM-COM": "companion",
	"ARGM-CXN": "construction", "ARGM-DIR": "direction", "ARGM-DIS": "discourse", "ARGM-EXT": "extent",
	"ARGM-GOL": "goal", "ARGM-LOC": "location", "ARGM-LVB": "light verb", "ARGM-MNR": "manner", "ARGM-MOD": "modal",
	"ARGM-NEG": "negation", "ARGM-PRD": "secondary predicate", "ARGM-PRP": "purpose", "ARGM-TMP": "time",
}
