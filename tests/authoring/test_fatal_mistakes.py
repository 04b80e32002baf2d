"""What would kill or hang Python is an AssertionError from check_env, with its file and line."""

import dataclasses
import os
import re
import signal
import threading
import time
from pathlib import Path

import psutil
import pytest

import gpu_pz
from gpu_pz._backends import sanitisers
from gpu_pz.testing import _findings, check_env
from tests.authoring.texts import COMPILERS, game, line_of, use_compiler
from tests.cuda.tools.worker import on_emulator
from tests.helpers import finish, quick_only, start_python

pytestmark = pytest.mark.filterwarnings("ignore:.*infinite-recursion")

RULES = Path(__file__).with_name("fatal.cuh")
TEXT = RULES.read_text()
CAUGHT = {
    "DIVIDES": "'arithmetic'.* divide an integer by zero",
    "TAKES_A_REMAINDER": "divide an integer by zero",
    "DIVIDES_THE_LEAST": "dividing its least value by -1",
    "OVERFLOWS": "overflow a signed integer of type 'int'",
    "OVERFLOWS_IN_THE_ENGINE": "overflow a signed integer",
    "OVERFLOWS_IN_A_LAMBDA": "overflow a signed integer",
    "SHIFTS_TOO_FAR": "by 32 places",
    "SHIFTS_BACKWARDS": "by -4 places",
    "CASTS": "convert a float that type 'int' cannot hold",
    "CASTS_NAN": "convert a float",
    "READS": r"'local arrays'.* index 4, .*'int ?\[4\]'",
    "WRITES": "index -1",
    "READS_THE_NEXT_ROW": "index 2",
    "WRITES_PAST_A_MEMBER": "out of bounds",
    "READS_BY_POINTER": "read out of bounds",
    "WRITES_BY_POINTER": "write out of bounds",
    "READS_IN_A_HELPER": "read out of bounds",
    "WRITES_IN_A_HELPER": "write out of bounds",
    "READS_A_TABLE": "read out of bounds",
    "FOLLOWS_A_WILD_POINTER": r"crash \(SIG",
    "INDEXES_A_FIELD": "index 4 of 'pos'",
    "FAILS_AN_ASSERT": r"assert\(zero != 0\) in env 0",
    "RECURSES": "'loops and recursion'.* endless recursion",
    "SPINS": "'loops and recursion'.* loop for ever",
    "SPINS_ROUND_A_HELPER": "loop for ever",
}
FAULTS = [*CAUGHT, "IS_SLOW", "DOES_WHAT_IS_ALLOWED"]
HOOKS = [f"IN_{hook}" for hook in ("RESET", "STEP", "OBSERVE", "PREPARE", "ALIVE", "LEGAL")]
HOOKS.append("IN_OUT_OF_TIME")


def fatal(fault, hook="IN_STEP", late=2, **changes):
    return game(
        rules=RULES,
        constants={name: names.index(name) for names in (FAULTS, HOOKS) for name in names},
        params={"fault": FAULTS.index(fault), "hook": HOOKS.index(hook), "late": late},
        agents_leave=True,
        action_mask="advisory",
        **changes,
    )


def check(spec, reference=None, **arguments):
    return check_env(spec, reference, **{"steps": 8, "cuda": False, **arguments})


def complaint(spec, reference=None, **arguments):
    with pytest.raises(AssertionError) as caught:
        check(spec, reference, **arguments)
    return str(caught.value)


def places(text):
    return [int(line) for line in re.findall(rf"{re.escape(str(RULES))}:(\d+)", text)]


def own_children():
    return {child.pid for child in psutil.Process().children()}


@pytest.mark.parametrize("fault", CAUGHT)
@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_mistake_is_named_with_its_line(monkeypatch, compiler, fault):
    use_compiler(monkeypatch, compiler)
    text = complaint(fatal(fault), timeout=0.3 if "SPINS" in fault else 10)
    line = next(n for n, row in enumerate(TEXT.split("\n"), 1) if re.search(rf"\b{fault}\b", row))
    assert re.search(CAUGHT[fault], text)
    assert "step 2" in text
    assert places(text)[0] == line
    assert TEXT.split("\n")[line - 1].strip() in text


@pytest.mark.parametrize("hook", HOOKS)
def test_it_is_found_in_any_hook_and_its_callers_are_named(hook):
    text = complaint(fatal("CASTS", hook, late=0 if hook == "IN_RESET" else 2))
    assert places(text) == [line_of(TEXT, "case CASTS:"), line_of(TEXT, f"w, {hook})")]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_what_is_allowed_passes_every_sanitiser(monkeypatch, compiler):
    use_compiler(monkeypatch, compiler)
    report = check(fatal("DOES_WHAT_IS_ALLOWED"), timeout=None)
    assert {report[name] for name in sanitisers.ALL} == {"passed"}


@pytest.mark.thorough
def test_the_timeout_is_for_each_call_and_not_for_the_whole_play(monkeypatch):
    """Each reading of the clock adds to it, so the play takes minutes and no call does."""
    readings = iter(range(1, 10**9))
    monkeypatch.setattr(time, "process_time", lambda: next(readings))
    assert check(fatal("IS_SLOW"), steps=200, timeout=150)["loops and recursion"] == "passed"


def test_a_state_that_only_the_references_play_reaches_is_sanitised_too():
    spec = fatal("READS", late=8, time_limit=None)
    assert check(spec)["local arrays"] == "passed"
    assert "At step 8" in complaint(spec, lambda world, actions: {"n": world["n"] + 1})


@pytest.mark.thorough
def test_a_crash_of_the_optimised_build_alone_is_survived():
    assert "did not" in complaint(game("  if (!GPZ_DEBUG) __builtin_trap();"))


@pytest.mark.thorough
def test_text_is_named_and_shown():
    assert "at <rules>:4\n    w.n /= w.pos[0];" in complaint(game("  w.n /= w.pos[0];"))


def test_what_the_rules_print_is_shown_once(capsys):
    complaint(fatal("FAILS_AN_ASSERT"))
    assert capsys.readouterr().out == "zero is 0\n"


def test_a_spec_need_not_be_picklable_nor_the_thread_the_main_one():
    lock, found = threading.Lock(), []
    spec = dataclasses.replace(fatal("DIVIDES"), draw=lambda values: lock)
    thread = threading.Thread(target=lambda: found.append(complaint(spec)))
    thread.start()
    thread.join()
    assert "divide" in found[0]


@pytest.mark.thorough
def test_a_sanitiser_that_does_not_work_is_reported_and_the_others_serve(monkeypatch):
    monkeypatch.setattr(_findings, "_obstacles", _findings._obstacles.__wrapped__)
    for flags in (sanitisers._GCC, sanitisers._CLANG):
        monkeypatch.setitem(flags, sanitisers.ARRAYS, ["-fno-such-sanitiser"])
        monkeypatch.setitem(flags, sanitisers.LOOPS, [])
    report = check(game())
    assert report["arithmetic"] == "passed"
    assert re.match("skipped: .*no-such-sanitiser", report["local arrays"])
    assert re.match("skipped: .*misses a planted fault", report["loops and recursion"])


@pytest.mark.thorough
@on_emulator
def test_it_works_once_cupy_has_a_context(driver):
    env = gpu_pz.make(game(), device="cuda")
    env.reset()
    assert "divide" in complaint(fatal("DIVIDES"))
    assert check(game(), cuda=True)["GPU"] == "passed"
    assert env.step(env.sample_actions()).obs.get()[0, 0, 0] == 4


def test_no_child_outlives_a_reference_that_raises():
    before = own_children()
    with pytest.raises(ZeroDivisionError):
        check(fatal("DOES_WHAT_IS_ALLOWED"), lambda world, actions: 1 / 0)
    assert own_children() <= before


@pytest.mark.parametrize(
    "number", quick_only({"Ctrl-C": [signal.SIGINT], "killed": [signal.SIGKILL]}, "Ctrl-C")
)
def test_no_child_outlives_its_parent(number):
    code = """
        import os, signal
        from tests.authoring.test_fatal_mistakes import check, fatal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        check(fatal("DOES_WHAT_IS_ALLOWED"))
        os.register_at_fork(after_in_child=lambda: os.write(1, b"%d\\n" % os.getpid()))
        check(fatal("SPINS"), timeout=None)
    """
    parent = start_python(code, PYTHONWARNINGS="ignore")
    try:
        child = psutil.Process(int(parent.stdout.readline()))
        os.kill(parent.pid, number)
        # The pipe closes only when both have gone.
        output, _ = parent.communicate(timeout=60)
    finally:
        parent.kill()
    assert ("KeyboardInterrupt" in output) == (number == signal.SIGINT)
    assert number == signal.SIGKILL or not child.is_running()


@pytest.mark.thorough
def test_it_works_from_an_unguarded_script_that_has_used_torchs_threads():
    code = """
        import warnings, torch
        from tests.authoring.test_fatal_mistakes import check, complaint, fatal
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*infinite-recursion")
        torch.set_num_threads(2)
        (torch.ones(500, 500) @ torch.ones(500, 500)).sum()
        print("once")
        check(fatal("DOES_WHAT_IS_ALLOWED"), cuda=True)
        print("divide" in complaint(fatal("DIVIDES")))
    """
    assert finish(start_python(code)) == "once\nTrue\n"
