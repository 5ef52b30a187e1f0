PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
NATIVE := $(shell find src/_native -name '*.pyx' -o -name '*.pxd')

.PHONY: build demo test lint bench clean

build: build/native.stamp

demo: build
	$(BIN)/crucible demo

test: lint
	scripts/system-packages test
	scripts/install-valkey
	$(BIN)/pytest -n 2

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint src/_native
	$(BIN)/mypy
	$(BIN)/lint-imports
	scripts/generate-protos --check

bench: build
	scripts/system-packages bench
	$(BIN)/python -m bench $(ARGS)

clean:
	rm -rf .venv build dist src/*.egg-info *.egg-info
	find src -name '*.so' -delete

.venv/ready: pyproject.toml
	scripts/system-packages build
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'
	$(BIN)/pip install --quiet --group dev
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@

build/native.stamp: .venv/ready setup.py $(NATIVE)
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@
