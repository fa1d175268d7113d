package report

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/rules"
)

var screenshots = flag.String("screenshots", "", "directory in which TestPageInChromium saves screenshots of the page")

// markup would change the page's title and request a file if it were not escaped.
const markup = `"><script>document.title='run'</script><img/src=x.png>`

// newSampleRun fills every section, with sentences in three scripts and markup in every user-supplied string.
func newSampleRun(t *testing.T) *Run {
	dev, gallery := NewDevStats("de"), &Gallery{Corpus: "de dev", Total: 100, Gold: true}
	add := func(lang, gold, model string) {
		gallery.Lang = lang
		gallery.Add(parseSentence(model), parseSentence(gold).Frames)
		dev.Add(parseSentence(gold), parseSentence(model), parseSentence(model))
	}
	addCorrect := func(lang, text string) { add(lang, text, text) }
	addCorrect("fa", "دیروز|ARGM-TMP|0.8 Anna|ARG0|0.9 Berg کتاب|ARG1|0.9 را به کودک|ARG2|0.7 داد|V|دادن .")
	addCorrect("zh", "老师|ARG0|0.9 昨天|ARGM-TMP|0.8 给|V 了 学生|ARG2|0.7 一 本 书|ARG1|0.9 。")
	addCorrect("de", "<script> "+markup+"|ARG"+markup+"|0.5 "+markup+"|V "+strings.Repeat("lang", 40)+"|ARG1|0.5")
	addCorrect("de", "Das|ARG0|0.9 ergibt|V|ergeben Sinn|ARG1|0.9")
	add("de", "Ihn|ARG1 hört|V|hören niemand|ARG0", "Ihn|ARG0|0.6 hört|V|hören niemand")
	for range 20 {
		addCorrect("de", "Wir|ARG0|0.9 gaben|V|geben ihr|ARG2|0.8 Tee|ARG1|0.9")
	}
	return &Run{
		Name: markup, Recipe: markup, Notes: []string{markup}, Sources: []string{"en"}, Target: "de", ValidationLang: "en",
		Phases:  []Phase{{"source", []Epoch{{100, 5, 60, 55}, {200, 2, 75, 70}}}, {"em-1", []Epoch{{50, 2.5, 74, 70}}}},
		Models:  []Model{{"source", []Scores{buildDevStats(sentencesWithErrors...).ComputeScores()}}, {"em-1", []Scores{dev.ComputeScores()}}},
		DevSets: []*DevStats{dev}, Gallery: gallery, RuleCheck: &rules.Report{Predicates: 25, Covered: new(80.0)},
		ESteps:     []EStep{{"em-1", dataset.Counts{Sentences: 2, Predicates: 2, Covered: 1}}},
		Violations: buildViolations(t, markup, "Sie|ARG1|0.7 sah|V|"+markup+" ihn|ARG1|0.7", "<b>|V"),
	}
}

// A tab is a page that is open in Chromium.
type tab struct {
	*testing.T
	ctx context.Context

	mu sync.Mutex
	// failures has the JavaScript errors, and requests for any URL but the page's.
	failures []string
}

func openPage(t *testing.T, run *Run) *tab {
	browser, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("needs chromium on the PATH, as .ci/run installs it")
	}
	var page bytes.Buffer
	file := filepath.Join(t.TempDir(), "report.html")
	if err := errors.Join(err, run.Write(&page), os.WriteFile(file, page.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	// The defaults disable background networking, and the resolver rule blocks every host name.
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	t.Cleanup(cancel)
	b := &tab{T: t}
	b.ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	url := "file://" + file
	err = chromedp.Listen(b.ctx, func(event any) {
		b.mu.Lock()
		defer b.mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if e.Request.URL != url && e.Request.URL != "data:," {
				b.failures = append(b.failures, "request for "+e.Request.URL)
			}
		case *runtime.EventExceptionThrown:
			b.failures = append(b.failures, e.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			b.failures = append(b.failures, e.Entry.Text)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	b.runActions(chromedp.EmulateViewport(1100, 900), chromedp.Navigate(url))
	return b
}

func (b *tab) runActions(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func evaluateJS[T any](b *tab, expression string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (b *tab) clickElement(selector chromedp.CSS) {
	b.Helper()
	b.runActions(chromedp.Click(selector))
}

// typeQuery replaces the contents of the search box.
func (b *tab) typeQuery(query string) {
	b.Helper()
	b.runActions(chromedp.Evaluate[chromedp.Void](`verb.focus(), verb.select()`), chromedp.KeyEvent("\b"+query))
}

// assertPredicates checks the predicates that the gallery shows.
func (b *tab) assertPredicates(after string, expected ...string) {
	b.Helper()
	actual := evaluateJS[[]string](b, `[...document.querySelectorAll("#gallery .predicate > span")].map((e) => e.textContent)`)
	if !slices.Equal(actual, expected) {
		b.Errorf("after %s, the page shows %q, expected %q", after, actual, expected)
	}
}

// listWordsLeftToRight returns the words of a one-line sentence in screen order.
func (b *tab) listWordsLeftToRight(lang string) string {
	return evaluateJS[string](b, `{
		const walker = document.createTreeWalker(document.querySelector(".frame:lang(`+lang+`)"), NodeFilter.SHOW_TEXT), words = [];
		for (let node; (node = walker.nextNode()); ) {
			for (const word of node.parentElement.closest("small") ? [] : node.data.matchAll(/[^\s\p{Cf}]+/gu)) {
				const range = new Range();
				range.setStart(node, word.index), range.setEnd(node, word.index + word[0].length);
				words.push([range.getBoundingClientRect().x, word[0]]);
			}
		}
		words.sort((a, b) => a[0] - b[0]).map((w) => w[1]).join(" ");
	}`)
}

func TestPageInChromium(t *testing.T) {
	b := openPage(t, newSampleRun(t))

	if title := evaluateJS[string](b, `document.title`); !strings.HasPrefix(title, markup) {
		t.Errorf("the title is %q", title)
	}
	if n := evaluateJS[int](b, `document.querySelectorAll("script, img, .verbs b").length`); n != 1 {
		t.Errorf("the page has %d elements of the kinds that its text names, expected only its own script", n)
	}
	persian := []string{".", "داد", "کودک", "به", "را", "کتاب", "Anna", "Berg", "دیروز"}
	if actual, expected := b.listWordsLeftToRight("fa"), strings.Join(persian, " "); actual != expected {
		t.Errorf("from the left, the Persian is %q, expected %q", actual, expected)
	}
	if actual, expected := b.listWordsLeftToRight("zh"), "老师 昨天 给 了 学生 一本 书 。"; actual != expected {
		t.Errorf("from the left, the Chinese is %q, expected %q", actual, expected)
	}
	for name, width := range map[string]int64{"wide": 1100, "narrow": 340} {
		b.runActions(chromedp.EmulateViewport(width, 900))
		if actual := evaluateJS[int64](b, `document.documentElement.scrollWidth`); actual > width {
			t.Errorf("in a window of %d pixels, the page takes %d", width, actual)
		}
		if *screenshots != "" {
			screenshot, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			if err := errors.Join(err, os.MkdirAll(*screenshots, 0o755), os.WriteFile(filepath.Join(*screenshots, name+".png"), screenshot, 0o644)); err != nil {
				t.Error(err)
			}
		}
	}

	for query, expected := range map[string][]string{
		"HOR": {"hört"}, "ergibt": {"ergibt"}, "gib": {"ergibt"}, "给": {"给"}, "دادن": {"داد"}, "<script>": {markup}, ".*": nil,
	} {
		b.typeQuery(query)
		b.assertPredicates("typing "+query, expected...)
	}
	b.clickElement(`.verbs button[value="geben"]`)
	b.assertPredicates("choosing geben", slices.Repeat([]string{"gaben"}, 12)...)
	b.clickElement(`#more`)
	b.assertPredicates("asking for more", slices.Repeat([]string{"gaben"}, 20)...)
	b.typeQuery("")
	b.clickElement(`#mistakes`)
	b.assertPredicates("asking for mistakes", "hört")
	b.clickElement(`[data-pair="ARGM-TMP>ARGM-TMP"]`)
	b.assertPredicates("choosing a cell of the confusion table", "داد", "给")

	b.mu.Lock()
	defer b.mu.Unlock()
	for _, failure := range b.failures {
		t.Error(failure)
	}
}
