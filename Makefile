# Every target sets up what it needs, in virtual environments inside this folder.

PYTHON ?= python3
BIN := .venv/bin
SOURCES = $(shell git ls-files --cached --others --exclude-standard '*.cuh' '*.cpp' '*.h' '*.c')

# The extras that suit this machine: CuPy for its GPU, and a compiler if it has none.
# CUDA_EXTRA is cuda12, cuda13 or none. It is empty when the script has said why it cannot tell.
CUDA_EXTRA := $(shell $(PYTHON) scripts/cuda_extra.py)
GPU_EXTRA = $(filter cuda12 cuda13,$(CUDA_EXTRA))
# With the GPU hidden, or on a cluster's login node, .venv keeps the CUDA that it has.
KEPT_CUDA := $(patsubst .venv/%.choice,%,$(wildcard .venv/cuda*.choice))
VENV_CUDA = $(or $(if $(filter none,$(CUDA_EXTRA)),$(KEPT_CUDA)),$(CUDA_EXTRA))
DEV_REQUIREMENTS = requirements-dev$(if $(filter cuda12,$(VENV_CUDA)),-cuda12).txt
CC_EXTRA = $(if $(shell command -v g++ || command -v c++ || command -v clang++),,cc)

# A PYTHON that the user names comes before .venv.
CHECK_PYTHON = $(or $(if $(filter file,$(origin PYTHON)),$(wildcard $(BIN)/python)),$(PYTHON))

.PHONY: demo test test-cuda gpu-check gpu-wheels extras-check wheel-check hashes lint format

demo: .venv/demo.done
	$(BIN)/gpu-pz bench --device $(if $(GPU_EXTRA),cuda,cpu) cartpole_v1 simple_tag_v4 overcooked_v0

test: .venv/dev.done
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 8 --dist loadfile

# The slow tests: the sanitisers on both builds, long emulated runs and a rehearsal of gpu-check.
test-cuda: .venv/dev.done
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 8 -m thorough

# The GPU tests of the adapters, the trainer and torch arrays, on the CPU. A skipped test fails.
.PHONY: test-fake-gpu
test-fake-gpu: .venv/dev.done
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 8 \
		-p tests.cuda.tools.fake_gpu.plugin -m '(gpu or fake_gpu) and not thorough' \
		-k 'wrappers or train or fake_gpu or (torch and not recorded_game)'

# Uses no network and changes no environment. WHEELS names a folder that gpu-wheels filled.
gpu-check:
ifdef WHEELS
	rm -rf build/offline
	$(CHECK_PYTHON) -m pip install --quiet --no-index --no-deps --find-links '$(WHEELS)' \
		--no-compile --target build/offline -r requirements-offline.txt
endif
	$(if $(WHEELS),PYTHONPATH="$$PWD/build/offline$${PYTHONPATH:+:$$PYTHONPATH}") \
		$(CHECK_PYTHON) -m tests.cuda.gpu_check $(ARGS)

# What gpu-check needs and a stock CUDA image lacks, for x86-64 Linux and the image's Python.
IMAGE_PYTHON ?= 3.12
gpu-wheels: WHEELS ?= build/wheels
gpu-wheels:
	$(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir '$(WHEELS)' -r requirements-originals.txt
	$(PYTHON) -m pip download --quiet --no-deps --dest '$(WHEELS)' --find-links '$(WHEELS)' \
		--only-binary :all: --python-version $(IMAGE_PYTHON) -r requirements-offline.txt \
		$(foreach tag,_2_28 _2_27 _2_17 2014,--platform manylinux$(tag)_x86_64)

# Every sensible set of extras resolves. It reads metadata, and installs none of them.
extras-check: .venv/dev.done
	$(BIN)/python scripts/check_extras.py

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
	venv/bin/gpu-pz list; \
	venv/bin/gpu-pz new my_game; \
	venv/bin/gpu-pz bench my_game.py

# After adding a game. A hash that changes means that its rules did.
hashes: .venv/dev.done
	$(BIN)/python -m gpu_pz.testing._hashes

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

# The two CuPys share their files, and each may load the other's NVRTC. So a change of CUDA removes
# them, and has the rules below run again.
OTHER_CUDA = $(addsuffix $(if $(filter cuda12,$(VENV_CUDA)),,-cu12),nvidia-cuda-nvrtc nvidia-cuda-runtime)
CUDA_CHOICE = .venv/$(VENV_CUDA).choice
$(CUDA_CHOICE): | $(BIN)/python
	$(if $(filter cuda12 cuda13 none,$(CUDA_EXTRA)),,$(error Pass CUDA_EXTRA=cuda12, cuda13 or none))
	$(BIN)/pip uninstall -qq --yes cupy-cuda12x cupy-cuda13x $(OTHER_CUDA)
	rm -f .venv/*.choice
	touch $@

.venv/demo.done: pyproject.toml $(CUDA_CHOICE)
	$(BIN)/pip install --quiet -e . $(foreach extra,$(GPU_EXTRA) $(CC_EXTRA),-e '.[$(extra)]')
	touch $@

.venv/dev.done: pyproject.toml $(DEV_REQUIREMENTS) requirements-tests.txt requirements-originals.txt $(CUDA_CHOICE)
	$(BIN)/pip install --quiet -r $(DEV_REQUIREMENTS) -e '.[cc,render,train,torchrl]'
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
	.venv-peers/bin/python benchmarks/atari.py
	.venv-peers/bin/python benchmarks/madrona.py

# The tests whose originals need JAX, and every Atari game. They use none of the ordinary suite's
# fixtures.
PARITY := .venv-peers/bin/python -m pytest --confcutdir=tests/parity
.PHONY: parity
parity: .venv-peers/done
	JAX_PLATFORMS=cpu $(PARITY) tests/parity --ignore-glob='*/test_atari*'
	OMP_NUM_THREADS=1 $(PARITY) -n auto --maxprocesses 8 tests/parity/test_atari*.py

# Other people's trainers, whose pins clash with the ordinary suite's. AgileRL's also clash with
# BenchMARL's, so its own versions go in a folder that only its tests see.
AGILERL_PINS := .venv-trainers/agilerl-pins
.venv-trainers/done: pyproject.toml requirements-trainers.txt requirements-trainers-bare.txt
	$(PYTHON) -m venv .venv-trainers
	.venv-trainers/bin/pip install --quiet --no-compile -r requirements-trainers.txt -e .
	.venv-trainers/bin/pip install --quiet --no-compile --no-deps --ignore-requires-python \
		-r requirements-trainers-bare.txt
	.venv-trainers/bin/pip install --quiet --no-compile --no-deps --upgrade --target $(AGILERL_PINS) \
		tensordict==0.13.0 'pettingzoo<1.27'
	touch $@

TEST_TRAINERS := OMP_NUM_THREADS=1 .venv-trainers/bin/python -m pytest --confcutdir=tests/trainers
.PHONY: test-trainers
test-trainers: .venv-trainers/done
	$(TEST_TRAINERS) tests/trainers --ignore=tests/trainers/test_agilerl.py
	PYTHONPATH=$(AGILERL_PINS) $(TEST_TRAINERS) tests/trainers/test_agilerl.py
