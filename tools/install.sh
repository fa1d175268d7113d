#!/bin/sh
# Usage: tools/install.sh RUNTIME PREFIX
# Installs bin/rolecast, ONNX Runtime and the docs under PREFIX, for `make install` and `make dist`.
# The binary finds the runtime relative to itself, so PREFIX can be moved.
set -eu
runtime=$1 prefix=$2
docs=$prefix/share/doc/rolecast

install -D -m 755 -t "$prefix/bin" bin/rolecast
install -D -m 755 -t "$prefix/lib/rolecast" "$runtime"/lib*.so*
# The binary embeds these files. The installed copies are templates for the user's own recipes.
find recipes demo -type f ! -name '*.go' | while read -r file; do
	install -D -m 644 "$file" "$prefix/share/rolecast/$file"
done

install_completion() { bin/rolecast completion "$1" | install -D -m 644 /dev/stdin "$prefix/share/$2"; }
install_completion bash bash-completion/completions/rolecast
install_completion zsh zsh/site-functions/_rolecast
install_completion fish fish/vendor_completions.d/rolecast.fish

install -D -m 644 -t "$docs" README.md CHANGELOG.md LICENSE
install -D -m 644 -t "$docs/docs" docs/*.md
install -D -m 644 -t "$docs/licences/onnxruntime" "$runtime/LICENSE" "$runtime"/*.txt
modules=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/rolecast)
printf '%s\n' "go $(go env GOROOT)" "$modules" | sort -u | while read -r module directory; do
	find "$directory" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) \
		-exec install -D -m 644 -t "$docs/licences/$module" {} +
done
