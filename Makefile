# Turns on the vector kernels that train and run the labeler on a CPU.
export GOEXPERIMENT := simd
# rolecast sets this itself; the Python baselines and references would otherwise send telemetry.
export ORT_DISABLE_TELEMETRY := 1

CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/rolecast
DATA ?= $(or $(ROLECAST_DATA),../shared/data)
PREFIX ?= $(HOME)/.local

ONNXRUNTIME := $(CACHE)/onnxruntime-1.32.0
ONNXRUNTIME_GPU := $(CACHE)/onnxruntime-gpu-1.32.0
LINTER := $(CACHE)/golangci-lint-2.16.0/golangci-lint

# venv_of names the virtual environment of a requirements file, by its contents and Python's version.
venv_of = $(CACHE)/python-$(firstword $(shell cat .python-version $(1) | cksum))
REFERENCE := $(call venv_of,tools/reference.txt)/installed
BASELINES := $(call venv_of,bench/requirements.txt)/installed
PYTHON := $(dir $(REFERENCE))bin/python
BASELINE_PYTHON := $(dir $(BASELINES))bin/python

.PHONY: build install install-gpu dist demo test faults lint results bench bench-scale check-gpu

build: $(ONNXRUNTIME)
	go build -o bin/rolecast ./cmd/rolecast

install: RUNTIME = $(ONNXRUNTIME)
install-gpu: RUNTIME = $(ONNXRUNTIME_GPU)
install-gpu: $(ONNXRUNTIME_GPU)
install install-gpu: build
	tools/install.sh "$(RUNTIME)" "$(DESTDIR)$(PREFIX)"
	@echo "Next: $(PREFIX)/bin/rolecast run demo --work demo-work"

dist: ARCHIVE = rolecast-$(shell bin/rolecast --version | cut -d' ' -f3 | tr -d '()')-linux-$(shell uname -m)
dist: build
	rm -rf dist/$(ARCHIVE)
	tools/install.sh "$(ONNXRUNTIME)" dist/$(ARCHIVE)
	tar -czf dist/$(ARCHIVE).tar.gz -C dist --owner=0 --group=0 $(ARCHIVE)
	rm -rf dist/$(ARCHIVE)

demo: build
	bin/rolecast run demo/recipe.yaml --data demo --work work/demo
	@echo
	bin/rolecast label --model work/demo/model --lang de --format pretty demo/de-examples.txt
	@echo "Next, label a sentence of your own:"
	@echo "  echo 'Der Lehrer zeigt den Kindern eine Karte.' | bin/rolecast label --model work/demo/model --lang de"

test: $(ONNXRUNTIME) $(REFERENCE)
	ROLECAST_PYTHON=$(PYTHON) go test ./...

faults: $(ONNXRUNTIME) $(REFERENCE)
	ROLECAST_PYTHON=$(PYTHON) go test ./cmd/rolecast -timeout 30m -run TestFaults -all-faults

lint: $(LINTER) $(REFERENCE)
	go vet ./...
	$(LINTER) run
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy $(shell git ls-files '*.py')
	$(PYTHON) -m nbqa mypy notebooks

results: build
	go run ./bench/accuracy -rolecast bin/rolecast -data $(DATA) -work $(CACHE)/results $(FLAGS)

bench: build $(BASELINES)
	go run ./bench/cpu -rolecast bin/rolecast -python $(BASELINE_PYTHON) -data $(DATA) -work $(CACHE)/bench $(FLAGS)

bench-scale: build
	go run ./bench/scale -rolecast bin/rolecast -work $(CACHE)/scale $(FLAGS)

check-gpu: build $(ONNXRUNTIME_GPU) $(REFERENCE)
	$(PYTHON) bench/gpu/check.py --rolecast bin/rolecast --data $(DATA) --work $(CACHE)/check-gpu $(FLAGS)

$(ONNXRUNTIME):
	tools/download-runtime.sh tools/onnxruntime.txt $@

$(ONNXRUNTIME_GPU):
	tools/download-runtime.sh tools/onnxruntime-gpu.txt $@

$(LINTER):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0

$(REFERENCE): REQUIREMENTS = tools/reference.txt
$(BASELINES): REQUIREMENTS = bench/requirements.txt
$(REFERENCE) $(BASELINES):
	python3 -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet uv
	$(@D)/bin/uv pip install --quiet --python $(@D)/bin/python -r $(REQUIREMENTS)
	touch $@
