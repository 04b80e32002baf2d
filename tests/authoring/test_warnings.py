"""The compiler's warnings reach an author, at their own line, and correct rules are quiet."""

import warnings

import pytest

import gpu_pz
from gpu_pz._backends import compiler as compilers
from gpu_pz._backends import nvrtc, rule_warnings
from gpu_pz._codegen.program import Program
from gpu_pz._registry import BUILT_IN
from gpu_pz.testing import check_env
from tests.authoring.texts import COMPILERS, game, line_of, use_compiler
from tests.helpers import ROOT

MISTAKES = """
void unset(World& w) { int a; w.n = a; }
void unset_in_the_engine(World& w) { float b; w.x = clamp(b, 0.0f, w.x); }
void unset_index(World& w) { int c; w.pos[c] = 1; }
void sometimes_unset(World& w) { int d; if (w.n > 2) d = 1; w.n = d; }
void assigns(World& w) { if (w.n = 1) w.x = 0; }
void assigns_an_element(World& w) { while (w.pos[0] = w.n) --w.n; }
void compares(World& w) { w.n == 1; }
"""
CORRECT = """
#pragma once
enum Move { STAY, LEFT, RIGHT };
int unused_function(const World& w, int unused_parameter) { int unused = 0; return 1; }
void mixed(World& w) { w.n = w.n > 0 && w.x > 0 || w.n < 3 & w.x < 2 | 1 << w.n + 1; }
void switched(World& w) { switch (Move(w.n)) { case LEFT: ++w.n; case RIGHT: ++w.n; } }
void ruled_out(World& w) { if (NUM_AGENTS > 1) w.n /= NUM_AGENTS - 1; }
void signs(World& w) { for (u32 i = 0; i < w.n; ++i) w.x += 0.5; }
void set_later(World& w) { int a[2], b; w.each(2, [&](int i) { a[i] = b = i; }); w.n = a[w.n] + b; }
void meant(World& w) { if ((w.n = w.pos[0])) ++w.n; }
"""


def warnings_of(spec):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rule_warnings.warn_about_rules(Program(spec))
    return [(warning.filename, warning.lineno) for warning in caught]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_mistake_is_named_at_the_authors_line(monkeypatch, compiler):
    use_compiler(monkeypatch, compiler)
    lines = range(2, MISTAKES.count("\n") + 1)
    assert set(warnings_of(game(helpers=MISTAKES))) == {("<rules>", line) for line in lines}


@pytest.mark.parametrize("compiler", COMPILERS)
def test_correct_rules_are_quiet(monkeypatch, compiler):
    use_compiler(monkeypatch, compiler)
    assert warnings_of(game(helpers=CORRECT)) == []


@pytest.mark.thorough
@pytest.mark.parametrize("env_id", BUILT_IN)
def test_a_built_in_game_would_be_quiet_as_an_authors_own(env_id):
    program = Program(gpu_pz.spec(env_id))
    files = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("gpu_pz/**/*.cuh")}
    log = compilers.diagnostics(program.rules_alone)
    assert list(rule_warnings._of_host_compiler(log, files)) == []


def test_built_in_games_are_not_compiled_for_warnings(monkeypatch):
    monkeypatch.setattr(rule_warnings, "diagnostics", pytest.fail)
    assert warnings_of(gpu_pz.spec("cartpole_v1")) == []


@pytest.mark.thorough
def test_check_env_warns_once():
    with pytest.warns(UserWarning, match="assignment") as caught:
        assert check_env(game("  if (w.n = 1) w.x = 1;"), steps=4)["determinism"] == "passed"
    assert len(caught) == 1


def test_make_warns_from_the_cache_too_and_the_rules_still_run(monkeypatch):
    spec = game("  if (w.n = 1) w.x = 1;")
    message = r"assignment.*\n  if \(w\.n = 1\) w\.x = 1;"
    with pytest.warns(UserWarning, match=message):
        gpu_pz.make(spec, device="cpu")
    compilers._diagnostics.cache_clear()
    monkeypatch.setattr(compilers.Compiler, "run", pytest.fail)
    with pytest.warns(UserWarning, match=message):
        assert gpu_pz.make(spec, device="cpu").reset().obs[0, 0, 0] == 3


def test_a_warning_in_an_included_file_names_that_file(tmp_path):
    header = tmp_path / "my helpers.cuh"
    header.write_text(MISTAKES)
    found = warnings_of(game(helpers=f'#include "{header}"'))
    assert (str(header), line_of(MISTAKES, "int a;")) in found


@pytest.mark.skipif(not nvrtc.version(), reason="CuPy or NVRTC is not installed")
def test_with_no_host_compiler_the_warnings_are_nvrtcs(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    found = warnings_of(game(helpers=MISTAKES))
    assert {("<rules>", line_of(MISTAKES, part)) for part in ("int a;", "w.n = 1")} <= set(found)
