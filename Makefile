PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test spark crash-test lint format bench testbed testbed-down

demo: $(READY)
	$(BIN)/kclone demo

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

spark: $(READY)
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt pyspark

crash-test: $(READY)
	$(BIN)/pytest tests/clone/test_resume.py -k killed --kill-points 20 $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: testbed
	$(BIN)/python -m bench.clone $(ARGS)
	$(BIN)/python -m bench.scale
	$(BIN)/python -m bench.actions

testbed: $(READY)
	$(BIN)/python -m tests.testbed up

testbed-down: $(READY)
	$(BIN)/python -m tests.testbed down

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@
