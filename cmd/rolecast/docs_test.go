package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/encoder/encodertest"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
	"github.com/rolecast/rolecast/internal/testenv"
)

// A documentedCommand is a shell command line that calls rolecast.
type documentedCommand struct {
	location, text string
	// isFragment marks a mention in prose, such as `rolecast run --plan`, which may omit arguments.
	isFragment bool
}

var (
	rolecastCallPattern = regexp.MustCompile(`(?:^|[|&;(]\s*)(?:\w+=\S*\s+)*(?:\S*/)?rolecast [a-z-]`)
	inlineCodePattern   = regexp.MustCompile("`([^`]+)`")
	shellFencePattern   = regexp.MustCompile("^```(sh|bash|shell|console)?$")
	// A placeholder such as DIR or $code.
	placeholderPattern = regexp.MustCompile(`\$|\b[A-Z]{3,}\b`)
)

// extractCommands returns the commands in the shell code blocks and inline code of a page.
func extractCommands(page, markdown string) (commands []documentedCommand) {
	var inBlock, inShellBlock bool
	var continued string
	for i, line := range strings.Split(markdown, "\n") {
		line = strings.TrimSpace(line)
		location := fmt.Sprintf("%s:%d", page, i+1)
		switch start, continues := strings.CutSuffix(line, `\`); {
		case strings.HasPrefix(line, "```"):
			inShellBlock, inBlock = !inBlock && shellFencePattern.MatchString(line), !inBlock
		case inShellBlock && (continues || strings.HasSuffix(line, "|") || strings.HasSuffix(line, "&&")):
			continued += start + " "
		case inShellBlock:
			if text := strings.TrimPrefix(continued+line, "$ "); rolecastCallPattern.MatchString(text) {
				commands = append(commands, documentedCommand{location: location, text: text})
			}
			continued = ""
		case !inBlock:
			for _, match := range inlineCodePattern.FindAllStringSubmatch(line, -1) {
				// Only a complete command has a pipe or a path.
				if text := strings.ReplaceAll(match[1], `\|`, "|"); rolecastCallPattern.MatchString(text) {
					commands = append(commands, documentedCommand{location, text, !strings.Contains(text, " | ") && !strings.Contains(text, "/")})
				}
			}
		}
	}
	return commands
}

func loadDocumentedCommands(t *testing.T) (commands []documentedCommand) {
	pages, _ := filepath.Glob(filepath.Join(testenv.FindRootDir(), "docs", "*.md"))
	for _, page := range append([]string{filepath.Join(testenv.FindRootDir(), "README.md")}, pages...) {
		markdown, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		commands = append(commands, extractCommands(filepath.Base(page), string(markdown))...)
	}
	return commands
}

// parseShellCalls returns the arguments of each call in a script, starting with the
// program's base name. A variable expands to its name.
func parseShellCalls(t *testing.T, script string) (calls [][]string) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.Errorf("%q: %v", script, err)
		return nil
	}
	variables := &expand.Config{Env: expand.FuncEnviron(func(name string) string {
		if name == "IFS" {
			return ""
		}
		return name
	})}
	variables.CmdSubst = func(io.Writer, *syntax.CmdSubst) error { return nil }
	variables.ProcSubst = func(*syntax.ProcSubst) (string, error) { return "-", nil }
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			if args, err := expand.Fields(variables, call.Args...); err != nil {
				t.Errorf("%q: %v", script, err)
			} else if len(args) > 0 {
				args[0] = path.Base(args[0])
				calls = append(calls, args)
			}
		}
	}
	return calls
}

var errIncompleteCall = errors.New("incomplete call")

// validateCall makes all of cobra's checks of a command line without running the command.
func validateCall(args []string) (*cobra.Command, error) {
	root := newRootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	cmd, args, err := root.Find(args[1:])
	if err != nil {
		return cmd, err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	if err := cmd.ParseFlags(args); err != nil {
		if strings.Contains(err.Error(), "needs an argument") {
			return cmd, fmt.Errorf("%w: %w", errIncompleteCall, err)
		}
		return cmd, err
	}
	if cmd.Flags().Changed("help") {
		return cmd, nil
	}
	if !cmd.Runnable() && cmd.Flags().NArg() > 0 {
		return cmd, fmt.Errorf("unknown subcommand %q", cmd.Flags().Arg(0))
	}
	if err := cmp.Or(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
		return cmd, fmt.Errorf("%w: %w", errIncompleteCall, err)
	}
	return cmd, nil
}

func findInvalidCalls(t *testing.T, commands []documentedCommand) (messages []string) {
	for _, command := range commands {
		for _, args := range parseShellCalls(t, command.text) {
			if _, err := validateCall(args); args[0] == "rolecast" && err != nil && (!command.isFragment || !errors.Is(err, errIncompleteCall)) {
				messages = append(messages, fmt.Sprintf("%s: `%s`: %v", command.location, command.text, err))
			}
		}
	}
	return messages
}

func TestDocumentedCommandsParse(t *testing.T) {
	for _, message := range findInvalidCalls(t, loadDocumentedCommands(t)) {
		t.Error(message)
	}
}

func TestInvalidDocumentedCommandsAreFound(t *testing.T) {
	for markdown, expected := range map[string]string{
		"Run `rolecast label --lang de a | rolecast eval a -`.": `"model" not set`,
		"Use `rolecast run --dry-run`.":                         "unknown flag",
		"```sh\nrolecast eval \\\n  $gold  # comment\n```":      "accepts 2 arg(s), received 1",
		"```\n$ echo a | bin/rolecast rules print\n```":         `"print"`,
		"```sh\nrolecast run de --work w --until end\n```":      "--until",
	} {
		if actual := findInvalidCalls(t, extractCommands("page", markdown)); len(actual) != 1 || !strings.Contains(actual[0], expected) {
			t.Errorf("%q gives the errors %q, expected one with %s", markdown, actual, expected)
		}
	}
}

// TestDocumentedCommandsRun runs the commands in the order of the pages, in a directory in
// which data/ is the demo's sample and every built-in recipe is replaced by the tiny one.
func TestDocumentedCommandsRun(t *testing.T) {
	commands := loadDocumentedCommands(t)
	createDocsDirectory(t)
	// Several pages assume these outputs.
	commands = slices.Insert(commands, 0,
		documentedCommand{text: "rolecast run de --data data --work work/de"},
		documentedCommand{text: "echo 'verbs: {helfen: {like: geben}}' > helfen.yaml"},
		documentedCommand{text: "rolecast rules compile --valpal data/valpal --lang de --style paper --no-extension --overrides helfen.yaml -o de.rules"})
	var executed []string
	for _, command := range commands {
		if command.isFragment || slices.Contains(executed, command.text) {
			continue
		}
		if reason := findSkipReason(t, command.text); reason != "" {
			t.Logf("%s: only parsed, since it needs %s", command.location, reason)
			continue
		}
		script := strings.ReplaceAll(command.text, "bin/rolecast", "rolecast")
		if !strings.Contains(script, "--model") {
			script = strings.ReplaceAll(script, "rolecast embed ", "rolecast embed --encoder tiny ")
		}
		output, err := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", script).CombinedOutput()
		if err != nil && strings.Contains(string(output), "to get the public data") {
			t.Logf("%s: only parsed, since it needs the public data", command.location)
			continue
		} else if err != nil {
			t.Errorf("%s: `%s`: %v\n%s", command.location, command.text, err, output)
		}
		executed = append(executed, command.text)
	}
	t.Logf("ran %d commands", len(executed))
	if len(executed) < 10 {
		t.Errorf("ran only %q", executed)
	}
}

// createDocsDirectory changes to a new directory with the files that the docs' commands read.
func createDocsDirectory(t *testing.T) {
	library, err := onnxruntime.LoadLibrary()
	if err != nil {
		t.Fatal(err)
	}
	encoderDir, demoDir := encodertest.WriteTiny(t), filepath.Join(testenv.FindRootDir(), "demo")
	t.Chdir(t.TempDir())
	t.Setenv("ROLECAST_ONNXRUNTIME", library)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	links := map[string]string{
		"tiny":                                   encoderDir,
		"data/europarl/europarl.de-en.de.gz":     filepath.Join(demoDir, "de-text.txt"),
		"data/up-1.0/UP_German/de-up-dev.conllu": filepath.Join(demoDir, "de-dev.conllu"),
		"de-up-dev.conllu":                       filepath.Join(demoDir, "de-dev.conllu"),
	}
	for _, name := range config.ListBuiltinRecipes() {
		links[name], links["recipes/"+name+".yaml"] = tinyRecipe(), tinyRecipe()
	}
	err = os.CopyFS("data", os.DirFS(demoDir))
	for name, target := range links {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o777), os.Symlink(target, name))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// findSkipReason returns what a command line needs that the test lacks, or "" if it can run.
func findSkipReason(t *testing.T, script string) string {
	script, _, _ = strings.Cut(script, " #")
	if placeholder := placeholderPattern.FindString(script); placeholder != "" {
		return "a value for " + placeholder
	}
	if external := regexp.MustCompile(`://|[\s=>][/~]|\.\./|--encoder|--layers|--runner|--trainer-job|cuda|fp16|rolecast fetch \w`).FindString(script); external != "" {
		return "a download, a cloud, a GPU or an outside path: " + external
	}
	for _, args := range parseShellCalls(t, script) {
		if args[0] == "echo" {
			continue
		} else if args[0] != "rolecast" {
			return args[0]
		}
		cmd, _ := validateCall(args)
		if cmd.Name() == "rollback" && (cmd.Flags().NArg() > 1 || cmd.Flags().Changed("release")) {
			return "a history of runs"
		}
		for i, arg := range args[1:] {
			// A wrong path in work/de is an error of the docs, since that directory is complete.
			isOutput := slices.Contains([]string{"-o", "--output", "--work"}, args[i])
			isInput := !isOutput && strings.ContainsAny(arg, "./") && strings.Trim(arg, "0123456789.") != "" && !strings.HasPrefix(arg, "work/de/")
			if matches, _ := filepath.Glob(arg); isInput && matches == nil {
				return arg
			}
		}
	}
	return ""
}
