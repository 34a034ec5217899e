# `make run` opens the app and `make test` runs the tests. Each first installs what it needs.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: run test quick lint benchmark

run: $(VENV)/.samples
	$(BIN)/milcore $(ARGS)

# Each core has a process of tests, so further BLAS threads would only spin against them.
test quick: export OMP_NUM_THREADS = 1
test quick: export OPENBLAS_NUM_THREADS = 1

test: $(VENV)/.samples $(VENV)/.test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

quick: $(VENV)/.samples $(VENV)/.test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 -m "not slow" $(ARGS)

lint: $(VENV)/.lint $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One marker file per installed extra.
$(VENV)/.%: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[$*]"
	touch $@
