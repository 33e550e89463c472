# `make all` builds the pipeline and `make test` runs the tests, each in .venv with the tested versions.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin

# Every step and many tests start Python anew, which would compile the library each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: all test lint env

# Variables of the workflow go in VARS: make all VARS="--vars.text my-reports/"
all: env
	"$(BIN)/weasel" run all . $(VARS)

test: env
	OMP_NUM_THREADS=1 "$(BIN)/pytest" -n 2 --dist loadfile --no-loadscope-reorder

lint: env
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

env: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --disable-pip-version-check -r requirements.txt -e .
	touch $@
