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
WITH_PYTHON := -DTAMIS_PYTHON=ON -DPython_EXECUTABLE="$(VENV)/python"
CPP_FILES = $(shell find include src apps python tests examples bench -name '*.cpp' -o -name '*.hpp' -o -name '*.h' -o -name '*.cu')
TYPED_PYTHON = $(shell find src python scripts examples bench -name '*.py')

.PHONY: build python wheel deb demo test test-full build-sanitize test-sanitize bench lint format clean venv arrow
# The targets share one build folder, and Ninja does the parallel work.
.NOTPARALLEL:

build: arrow
	$(CONFIGURE) -DTAMIS_TESTS=OFF -DTAMIS_PYTHON=OFF
	cmake --build --preset release

python: venv arrow
	$(CONFIGURE) $(WITH_PYTHON)
	cmake --build --preset release --target tamis_python

wheel: venv
	@scripts/install-packages.sh build
	@scripts/python-env.sh wheel
	"$(VENV)/python" scripts/make_wheel.py dist

deb: build
	@test -x build/lib/tamis/tamis-arrow || { echo 'The package needs Arrow: run scripts/arrow-libraries.sh'; exit 1; }
	@scripts/install-packages.sh deb
	cpack --config build/CPackConfig.cmake -B dist

demo: build
	$(TAMIS) train --data examples/tickets.csv --out build/demo-model
	$(TAMIS) predict build/demo-model examples/new-tickets.csv --keep text

test: arrow
	@scripts/install-packages.sh build test
	$(CONFIGURE) -DTAMIS_TESTS=ON -DTAMIS_PYTHON=OFF
	cmake --build --preset release
	ctest --preset release
	@$(MAKE) --no-print-directory python
	"$(VENV)/pytest" -m "not full" --numprocesses $(JOBS) --maxprocesses 4 --dist loadfile $(PYTEST_ARGS)

test-full: build python
	@scripts/install-packages.sh deb full
	@scripts/python-env.sh spark wheel
	"$(VENV)/pytest" -m full $(PYTEST_ARGS)
	scripts/test-onednn3.sh
	scripts/test-arm.sh
	scripts/test-threads.sh
	scripts/fuzz.sh

build-sanitize:
	@scripts/install-packages.sh build test fuzz
	cmake --log-level=WARNING --preset sanitize
	cmake --build --preset sanitize --target tests/all

test-sanitize: build-sanitize
	ctest --preset sanitize

bench: build venv
	@scripts/python-env.sh bench
	"$(VENV)/python" bench/run.py $(BENCH_ARGS)

lint: venv arrow
	@scripts/install-packages.sh build test lint
	@echo clang-format; clang-format --dry-run --Werror $(CPP_FILES)
	"$(VENV)/ruff" format --check .
	"$(VENV)/ruff" check .
	"$(VENV)/mypy" $(TYPED_PYTHON)
	scripts/tidy.sh
	"$(VENV)/python" scripts/compile_alone.py build-tidy

format: venv
	@scripts/install-packages.sh lint
	@echo clang-format; clang-format -i $(CPP_FILES)
	"$(VENV)/ruff" check --select I --fix .
	"$(VENV)/ruff" format .

venv:
	@scripts/install-packages.sh test
	@scripts/python-env.sh

# Without a package index the build goes on, and says that it leaves Parquet and Arrow out.
arrow:
	@scripts/install-packages.sh build
	@scripts/arrow-libraries.sh >/dev/null || true

clean:
	rm -rf build build-debug build-sanitize build-tidy build-fuzz build-onednn3 build-arm build-threads build-gpu build-wheel dist
