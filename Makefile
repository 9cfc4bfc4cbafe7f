# Everyday commands. Each installs what it lacks, and says so; TAMIS_SETUP=0 forbids that.

CMAKE_ARGS ?=
PYTEST_ARGS ?=
BENCH_ARGS ?=
JOBS ?= $(shell nproc)

export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CTEST_PARALLEL_LEVEL := $(JOBS)

TAMIS := build/bin/tamis
VENV := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tamis/venv/bin
CONFIGURE := cmake --log-level=WARNING --preset release $(CMAKE_ARGS)
CPP_FILES = $(shell find include src apps tests examples bench -name '*.cpp' -o -name '*.hpp' -o -name '*.h')
TYPED_PYTHON = $(shell find src scripts examples bench -name '*.py')

.PHONY: build demo test test-full test-sanitize bench lint format clean venv
# The targets share one build folder, and Ninja does the parallel work.
.NOTPARALLEL:

build:
	@scripts/install-packages.sh build
	$(CONFIGURE) -DTAMIS_TESTS=OFF
	cmake --build --preset release

demo: build
	$(TAMIS) train --model sentence-transformers/all-MiniLM-L6-v2 --data examples/tickets.csv \
	  --out build/demo-model --epochs 6 --batch-size 16 --lr 1e-4
	$(TAMIS) predict build/demo-model examples/new-tickets.csv --keep text

test:
	@scripts/install-packages.sh build test
	$(CONFIGURE) -DTAMIS_TESTS=ON
	cmake --build --preset release
	ctest --preset release
	@scripts/python-env.sh
	"$(VENV)/pytest" -m "not full" $(PYTEST_ARGS)

test-full: build venv
	"$(VENV)/pytest" -m full $(PYTEST_ARGS)
	scripts/test-onednn3.sh
	scripts/test-threads.sh
	scripts/fuzz.sh

test-sanitize:
	@scripts/install-packages.sh build test
	cmake --log-level=WARNING --preset sanitize
	cmake --build --preset sanitize --target tests/all
	ctest --preset sanitize

bench: build venv
	@scripts/python-env.sh bench
	"$(VENV)/python" bench/run.py $(BENCH_ARGS)

lint: venv
	@scripts/install-packages.sh build test lint
	@echo clang-format; clang-format --dry-run --Werror $(CPP_FILES)
	"$(VENV)/ruff" format --check .
	"$(VENV)/ruff" check .
	"$(VENV)/mypy" $(TYPED_PYTHON)
	scripts/tidy.sh

format: venv
	@scripts/install-packages.sh lint
	@echo clang-format; clang-format -i $(CPP_FILES)
	"$(VENV)/ruff" check --select I --fix .
	"$(VENV)/ruff" format .

venv:
	@scripts/install-packages.sh test
	@scripts/python-env.sh

clean:
	rm -rf build build-debug build-sanitize build-tidy build-fuzz build-onednn3 build-threads
