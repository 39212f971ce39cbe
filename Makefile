PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
READY := .venv/.ready
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
KERNEL := setup.py native/Cargo.toml native/Cargo.lock $(shell find native/src -name '*.rs')
KERNEL += kclone/maskers/alphabets.json kclone/maskers/fakes/words.json kclone/maskers/fakes/countries.json
# Where rustup installs. Without Rust, the kernel is skipped and so are its tests.
export PATH := $(PATH):$(HOME)/.cargo/bin

.PHONY: demo quick test soak test-oldest spark crash-test chaos random-jobs plants fuzz fuzz-kernel lint format docs wheel bench testbed testbed-down

demo: $(INSTALLED)
	$(BIN)/kclone demo

quick: $(READY)
	$(BIN)/pytest --quick --one-case --numprocesses 2 $(ARGS)

# These tests mostly wait for servers, so there are more processes than cores.
test: $(READY)
	$(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

soak: $(READY)
	$(BIN)/pytest --soak --numprocesses 2 $(ARGS)

test-oldest:
	$(PYTHON) -m venv .testbed/oldest
	$(PYTHON) .ci/oldest.py > .testbed/oldest.txt
	.testbed/oldest/bin/pip install --quiet --constraint .testbed/oldest.txt --editable '.[dev]'
	.testbed/oldest/bin/pytest --numprocesses 2 --dist loadfile $(ARGS)

spark: $(READY)
	$(PIP) pyspark

crash-test: $(READY)
	$(BIN)/pytest --numprocesses 2 tests/clone tests/snapshots -k killed --kill-points 20 $(ARGS)

chaos: $(READY)
	$(BIN)/python -m tests.chaos $(ARGS)

random-jobs: $(READY)
	$(BIN)/python -m tests.random_jobs $(ARGS)

plants: $(READY)
	$(BIN)/pytest tests/guard/million.py $(ARGS)

fuzz: $(READY)
	$(PIP) atheris
	mkdir -p .testbed
	for target in rules frames vendors avro json; do $(BIN)/python -m tests.fuzz $$target $(ARGS) || exit; done

fuzz-kernel: $(READY)
	for format in avro json protobuf; do $(BIN)/python -m tests.fuzz.kernel $$format $(ARGS) || exit; done

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	cargo fmt --check --manifest-path native/Cargo.toml
	cargo fmt --check --manifest-path native/fuzz/Cargo.toml
	PYO3_PYTHON=$(abspath $(BIN))/python cargo clippy --quiet --locked --all-features --manifest-path native/Cargo.toml -- -D warnings
	cargo clippy --quiet --locked --manifest-path native/fuzz/Cargo.toml -- -D warnings

format: $(READY)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	cargo fmt --manifest-path native/Cargo.toml
	cargo fmt --manifest-path native/fuzz/Cargo.toml

docs: $(READY)
	$(BIN)/python docs/generate.py

# One wheel with the kernel, for every Python from 3.11 on. Whoever installs it needs no Rust.
wheel: $(READY)
	KCLONE_NATIVE=1 $(BIN)/python -m build --wheel --outdir dist

bench: testbed
	$(BIN)/python -m bench.default_run
	$(BIN)/python -m bench.clone $(ARGS)
	$(BIN)/python -m bench.clone --scripts $(ARGS)
	$(BIN)/python -m bench.guard
	$(BIN)/python -m bench.scale
	$(BIN)/python -m bench.shop
	$(BIN)/python -m bench.follow
	$(BIN)/python -m bench.developers
	$(BIN)/python -m bench.actions

testbed: $(READY)
	$(BIN)/python -m tests.testbed up

testbed-down: $(READY)
	$(BIN)/python -m tests.testbed down

# The demo needs none of the development tools.
$(INSTALLED): pyproject.toml constraints.txt $(KERNEL)
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

$(READY): pyproject.toml constraints.txt $(KERNEL)
	$(PYTHON) -m venv .venv
	$(PIP) --editable '.[dev]'
	touch $(INSTALLED) $@
