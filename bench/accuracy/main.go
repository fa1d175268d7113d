// Command accuracy trains and scores the models of docs/results.md, and rewrites that page's
// tables. It caches each model in its work directory; delete that directory after a code change.
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/model/network"
)

// tableBuilders is keyed by the names of the page's table markers.
var tableBuilders = map[string]func(*experiment) *table{
	"recipes": buildRecipesTable, "second-bank": buildUP2Table, "errors": buildErrorsTable, "controls": buildControlsTable,
	"english-source": buildEnglishSourceTable, "extension": buildExtensionTable, "polyglot": buildPolyglotTable,
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	e := &experiment{ctx: ctx, labels: map[string]predictions{}}
	flag.StringVar(&e.rolecast, "rolecast", "bin/rolecast", "the `binary`")
	flag.StringVar(&e.data, "data", "data", "`directory` of the public corpora")
	flag.StringVar(&e.work, "work", "work/results", "`directory` for datasets and models")
	page := flag.String("page", "docs/results.md", "`file` whose tables are rewritten")
	only := flag.String("only", "", "comma-separated `names` of the tables to build, if not all")
	flag.Parse()
	err := rebuildTables(e, *page, *only)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "accuracy:", err)
		os.Exit(1)
	}
}

func rebuildTables(e *experiment, page, only string) (err error) {
	selected := slices.Sorted(maps.Keys(tableBuilders))
	if only != "" {
		selected = strings.Split(only, ",")
	}
	for _, name := range selected {
		if tableBuilders[name] == nil {
			return fmt.Errorf("%s has no table %q", page, name)
		}
	}
	if e.backend, err = network.OpenBackend(e.ctx, devices.Auto, 2); err != nil {
		return err
	}
	defer e.backend.Finalize()
	for _, name := range selected {
		result := tableBuilders[name](e)
		if e.err != nil {
			return e.err
		}
		fmt.Printf("%s\n%s\n", name, result)
		text, err := os.ReadFile(page)
		if err != nil {
			return err
		}
		rewritten, err := replaceTable(string(text), name, result)
		if err != nil {
			return fmt.Errorf("%s: %w", page, err)
		}
		if err := os.WriteFile(page, []byte(rewritten), 0o644); err != nil {
			return err
		}
	}
	return nil
}
