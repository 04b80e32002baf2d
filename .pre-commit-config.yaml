# The tools come from the project's own environment, so that they are the versions CI runs.
repos:
  - repo: local
    hooks:
      - id: ruff
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: clang-format
        name: clang-format
        entry: .venv/bin/clang-format -i
        language: system
        files: \.(cuh|cpp|h|c)$
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^gpu_pz/.*\.py$
        pass_filenames: false
