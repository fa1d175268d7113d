package report

import (
	"fmt"
	"math"
	"strconv"

	"github.com/dustin/go-humanize"
)

// A Chart is a line chart, rendered as SVG.
type Chart struct {
	Title string
	X, Y  Axis
	Lines []Line
	// Dividers are the X values of vertical guide lines.
	Dividers []float64
	// Diagonal adds the line on which X equals Y.
	Diagonal bool
}

// An Axis has the range [Min, Max], where Min < Max.
type Axis struct {
	Name     string
	Min, Max float64
	Ticks    []Tick
}

// A Tick is a labelled value.
type Tick struct {
	Value float64
	Label string
}

// A Line joins its points in order.
type Line struct {
	Name       string
	ColorIndex int
	Dashed     bool
	Points     []Point
}

// A Point is a data point, drawn as a circle.
type Point struct {
	X, Y, Radius float64
	Tooltip      string
}

const pointRadius = 2.5

// The plot area, in the coordinates of chart.html's view box.
const plotLeft, plotRight, plotTop, plotBottom = 36, 378, 10, 200

// ScaleX converts an X value to an SVG coordinate.
func (c *Chart) ScaleX(x float64) string { return c.X.scaleValue(x, plotLeft, plotRight) }

// ScaleY converts a Y value to an SVG coordinate.
func (c *Chart) ScaleY(y float64) string { return c.Y.scaleValue(y, plotBottom, plotTop) }

func (a Axis) scaleValue(value, from, to float64) string {
	return strconv.FormatFloat(from+(to-from)*(value-a.Min)/(a.Max-a.Min), 'f', 1, 64)
}

// newAxis covers [low, high] with about five ticks, spaced by 1, 2 or 5 times a power of ten.
func newAxis(name string, low, high float64) Axis {
	high = max(high, low+1)
	step := math.Pow(10, math.Floor(math.Log10((high-low)/5)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > 5 {
			step *= factor
		}
	}
	first, last := math.Floor(low/step), math.Ceil(high/step)
	a := Axis{Name: name, Min: first * step, Max: last * step}
	for i := first; i <= last; i++ {
		a.Ticks = append(a.Ticks, Tick{i * step, humanize.Commaf(math.Round(i*step*10) / 10)})
	}
	return a
}

// fitYAxis sets Y to cover low and all points, and returns c. It returns nil if there are no points.
func (c *Chart) fitYAxis(low float64) *Chart {
	high := math.Inf(-1)
	for _, line := range c.Lines {
		for _, p := range line.Points {
			low, high = min(low, p.Y), max(high, p.Y)
		}
	}
	if low > high {
		return nil
	}
	c.Y = newAxis("", low, high)
	return c
}

// BuildLossChart plots the training loss. It returns nil if there are no epochs.
func (r *Run) BuildLossChart() *Chart {
	c := r.newEpochChart("Loss, mean of each epoch")
	c.Lines = []Line{{Points: r.listEpochPoints(func(e Epoch) float64 { return e.Loss })}}
	return c.fitYAxis(0)
}

// BuildEpochChart plots the validation F1 of each epoch. It returns nil if there is none.
func (r *Run) BuildEpochChart() *Chart {
	if r.ValidationLang == "" {
		return nil
	}
	c := r.newEpochChart("F1 on " + r.ValidationLang + " dev")
	c.Lines = newF1Lines(r.listEpochPoints(func(e Epoch) float64 { return e.Given }), r.listEpochPoints(func(e Epoch) float64 { return e.EndToEnd }))
	return c.fitYAxis(math.Inf(1))
}

func newF1Lines(given, endToEnd []Point) []Line {
	return []Line{{Name: "predicates given", Points: given}, {Name: "end-to-end", Dashed: true, Points: endToEnd}}
}

func (p Phase) countSteps() float64 { return float64(p.Epochs[len(p.Epochs)-1].Step) }

// newEpochChart returns an empty chart whose X axis concatenates the phases' steps.
func (r *Run) newEpochChart(title string) *Chart {
	c, steps := &Chart{Title: title}, 0.0
	for i, phase := range r.Phases {
		if i > 0 {
			c.Dividers = append(c.Dividers, steps)
		}
		steps += phase.countSteps()
	}
	c.X = newAxis("steps", 0, steps)
	return c
}

func (r *Run) listEpochPoints(value func(Epoch) float64) []Point {
	var points []Point
	start := 0.0
	for _, phase := range r.Phases {
		for i, e := range phase.Epochs {
			tooltip := fmt.Sprintf("%s, epoch %d: %.2f", phase.Name, i+1, value(e))
			points = append(points, Point{start + float64(e.Step), value(e), pointRadius, tooltip})
		}
		start += phase.countSteps()
	}
	return points
}

// maxTickLabels is the number of model names that fit on the X axis.
const maxTickLabels = 7

// BuildRoundChart plots each model's F1 on the main dev set. It returns nil for a single model.
func (r *Run) BuildRoundChart() *Chart {
	if len(r.Models) < 2 {
		return nil
	}
	c := &Chart{Title: "F1 on " + r.GetMainDev().Lang + " dev", X: Axis{Min: -0.4, Max: float64(len(r.Models)) - 0.6}}
	c.Lines = newF1Lines(nil, nil)
	for i, model := range r.Models {
		if i%(1+(len(r.Models)-1)/maxTickLabels) == 0 {
			c.X.Ticks = append(c.X.Ticks, Tick{float64(i), model.Name})
		}
		scores := model.Scores[len(r.DevSets)-1]
		for line, f1 := range []float64{scores.Given.Arguments.F1, scores.EndToEnd.Arguments.F1} {
			c.Lines[line].Points = append(c.Lines[line].Points, Point{float64(i), f1, pointRadius, fmt.Sprintf("%s: %.1f", model.Name, f1)})
		}
	}
	return c.fitYAxis(math.Inf(1))
}

// BuildCalibrationChart returns a reliability diagram, with a line for each dev set.
func (r *Run) BuildCalibrationChart() *Chart {
	c := &Chart{Title: "Correct arguments, %", Diagonal: true,
		X: newAxis("predicted probability, %", 0, 100), Y: newAxis("", 0, 100)}
	for i, dev := range r.DevSets {
		line := Line{Name: dev.Lang + " dev", ColorIndex: len(r.DevSets) - 1 - i}
		predicted := dev.ComputeScores().Given.Arguments.Predicted
		for _, b := range dev.bins {
			if b.count > 0 {
				tooltip := fmt.Sprintf("%d arguments at about %.0f%%, of which %.0f%% are correct", b.count, b.getConfidence(), b.getAccuracy())
				line.Points = append(line.Points, Point{b.getConfidence(), b.getAccuracy(), 1 + math.Sqrt(computePercent(b.count, predicted)), tooltip})
			}
		}
		c.Lines = append(c.Lines, line)
	}
	return c
}
