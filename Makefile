# Every target sets up what it needs, in virtual environments inside this folder.

PYTHON ?= python3
BIN := .venv/bin
SOURCES = $(shell git ls-files --cached --others --exclude-standard '*.cuh' '*.cpp' '*.h' '*.c')

# The extra that suits this machine: CuPy for its driver, and a compiler if it has none.
CUDA_MAJOR = $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: \([0-9]*\).*/\1/p')
CUDA_EXTRA = $(if $(CUDA_MAJOR),$(if $(filter 12,$(CUDA_MAJOR)),cuda12,cuda13))
CC_EXTRA = $(if $(shell command -v g++ || command -v c++ || command -v clang++),,cc)

.PHONY: demo test test-cuda gpu-check wheel-check hashes lint format

demo: .venv/demo.done
	$(BIN)/gpu-pz bench cartpole_v1 simple_tag_v4 overcooked_v0

test: .venv/dev.done
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 8 --dist loadfile

# The slow tests: the sanitisers on both builds, long emulated runs and a rehearsal of gpu-check.
test-cuda: .venv/dev.done
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 8 -m thorough

# Installs nothing, so that it runs with no network: in .venv if there is one, else in $(PYTHON).
gpu-check:
	$(or $(wildcard $(BIN)/python),$(PYTHON)) -m tests.cuda.gpu_check $(ARGS)

# Builds the sdist and the wheel from it, and plays every game from a fresh install of that wheel,
# outside the source tree. LOWEST=1, on Python 3.12 or older, takes the lowest versions declared.
wheel-check:
	set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	$(PYTHON) -m venv "$$work/venv"; \
	"$$work/venv/bin/pip" install --quiet build; \
	"$$work/venv/bin/python" -m build --outdir "$$work/dist" .; \
	grep -oE '[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > "$$work/lowest.txt"; \
	cd "$$work"; \
	venv/bin/pip install --quiet $(if $(LOWEST),-c lowest.txt) dist/*.whl $(if $(CC_EXTRA),ziglang); \
	venv/bin/gpu-pz check; \
	venv/bin/gpu-pz new my_game; \
	venv/bin/gpu-pz bench my_game.py

# After adding a game. A hash that changes means that its rules did.
hashes: .venv/dev.done
	$(BIN)/python -m gpu_pz._hashes

lint: .venv/dev.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(SOURCES)
	$(BIN)/mypy

format: .venv/dev.done
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(SOURCES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo.done: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e . $(foreach extra,$(CUDA_EXTRA) $(CC_EXTRA),-e '.[$(extra)]')
	touch $@

.venv/dev.done: pyproject.toml requirements-dev.txt requirements-originals.txt | $(BIN)/python
	$(BIN)/pip install --quiet -r requirements-dev.txt -e '.[cc,render,train,torchrl]'
	$(BIN)/pip install --quiet --no-deps -r requirements-originals.txt
	touch $@

.venv-peers/done: pyproject.toml requirements-peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r requirements-peers.txt -e .
	touch $@

.PHONY: bench
bench: .venv-peers/done
	.venv-peers/bin/pip install --quiet -r benchmarks/requirements.txt
	.venv-peers/bin/python benchmarks/compare.py
	.venv-peers/bin/python benchmarks/costs.py

# The tests whose originals need JAX. They use none of the ordinary suite's fixtures.
.PHONY: parity
parity: .venv-peers/done
	JAX_PLATFORMS=cpu .venv-peers/bin/python -m pytest --confcutdir=tests/parity tests/parity
