PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint netlists ngspice

demo: .venv/.installed ngspice
	$(BIN)/hopfield-analog compare circuits/demo.yaml --plot demo.png

test: lint ngspice
	sh scripts/install-ngspice.sh library
	$(BIN)/pytest -q -n auto

lint: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

netlists: .venv/.installed
	for spec in circuits/*.yaml; do \
	  $(BIN)/hopfield-analog netlist $$spec -o netlists/$$(basename $$spec .yaml).cir || exit 1; \
	done

ngspice:
	@sh scripts/install-ngspice.sh program

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@ .venv/.installed
