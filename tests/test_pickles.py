"""Pickles open under a later release and another install, and go on as their objects would have.

tests/stored/pickles.py says how the samples were made. Never write a release's samples anew: if one
fails, its classes need a migration.
"""

import copy
import dataclasses
import functools
import importlib
import json
import pickle
import pickletools
import shutil
import tarfile

import pytest

import gpu_pz
from gpu_pz import _moved, _pickling, _registry
from tests import toy_games
from tests.helpers import ROOT, assert_same, make, play, run_python
from tests.stored import pickles
from tests.train.first_draws import FirstReleasesDraws

ARCHIVES = sorted((ROOT / "tests" / "stored").glob("pickles_*.tar.xz"))
FIRST = ROOT / "tests" / "stored" / "pickles_0.1.0.tar.xz"
# A class or a function is pickled by its module's name, and `params` by no promised format.
NOT_PORTABLE = ("maker.pkl", "params.pkl")


@functools.cache
def files_in(archive):
    with tarfile.open(archive) as opened:
        return {entry.name: opened.extractfile(entry).read() for entry in opened}


def marks_of(name):
    """All games take one path through the present format, so most are left to the long run."""
    game = name.split(".")[0]
    repeats = game in pickles.IDS and game not in ("hanabi_v5", "overcooked_v0", "simple_tag_v4")
    return [pytest.mark.thorough] * repeats


def is_of_an_older_game(name):
    """Each needs a compile of its own."""
    return name.split(".")[0] in set(pickles.IDS) - set(gpu_pz.list_envs())


def stored_names():
    return [
        pytest.param(
            archive,
            name,
            id=f"{archive.name}-{name}",
            marks=() if archive == FIRST and not is_of_an_older_game(name) else marks_of(name),
        )
        for archive in ARCHIVES
        for name in json.loads(files_in(archive)["futures.json"])
    ]


def same_future(found, expected):
    return found == (expected if isinstance(expected, str) else pytest.approx(expected, 1e-4, 1e-5))


def texts_in(data):
    return {value for _, value, _ in pickletools.genops(data) if isinstance(value, str)}


def running(game, **arguments):
    env = make(game, 2, **arguments)
    env.reset(seed=0)
    play(env, 2)
    return env


def assert_twins(left, right):
    for a, b in zip(play(left, 8), play(right, 8), strict=True):
        assert_same(a, b)


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr(_registry, "_factories", dict(_registry._factories))
    monkeypatch.setattr(_registry, "register_with_pettingzoo", lambda *_, **__: None)


@pytest.mark.parametrize(("archive", "name"), stored_names())
def test_a_stored_pickle_opens_and_goes_on_as_it_did_in_its_release(archive, name, monkeypatch):
    monkeypatch.chdir(ROOT)
    files = files_in(archive)
    if archive == FIRST and name == "trainer.pt":
        monkeypatch.setattr("gpu_pz.train._runs.cohort.Draws", FirstReleasesDraws)
    found = pickles.future(name, pickles.loads(name, files[name]))
    assert same_future(found, json.loads(files["futures.json"])[name])


def test_the_first_releases_pickles_open_in_a_fresh_process_and_can_be_drawn(tmp_path):
    names = ["hanabi_v5.env.pkl", "simple_push_v2.pkl", "vector_wrappers.pkl", "results.pkl"]
    for name in names:
        (tmp_path / name).write_bytes(files_in(FIRST)[name])
    code = f"""
        import pickle
        opened = [pickle.load(open({str(tmp_path)!r} + "/" + name, "rb")) for name in {names}]
        print(opened[0].unwrapped.batch.render().ndim, opened[1].render().shape)
    """
    assert run_python(code).split("\n")[-2] == "3 (700, 700, 3)"


def test_every_name_that_an_old_pickle_can_hold_is_found():
    for module, names in {**_moved.FORMER_NAMES, **_moved.NOW_PACKAGES}.items():
        assert set(names) <= vars(importlib.import_module(f"gpu_pz.{module}")).keys()


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=marks_of(name))
        for name in pickles.SAMPLES
        if name not in NOT_PORTABLE
    ],
)
def test_a_new_pickle_names_no_private_module_or_packaged_file_and_goes_on_alike(name):
    value = pickles.under_way(name)
    texts = texts_in(pickle.dumps(value)) if not name.endswith(".zip") else ()
    assert [text for text in texts if text.startswith("gpu_pz.") and "._" in text] == []
    assert [text for text in texts if "raw_kernels" in text or "own.layout" in text] == []
    twin = pickles.loads(name, pickles.dumps(name, value))
    assert same_future(pickles.future(name, twin), pickles.future(name, value))


@pytest.mark.parametrize("name", ["own_game.pkl", "aec.pkl", "vector_wrappers.pkl", "trainer.pt"])
def test_a_deep_copy_goes_on_alike_and_apart(name):
    value = pickles.under_way(name)
    assert pickles.future(name, copy.deepcopy(value)) == pickles.future(name, value)


def test_a_new_pickle_opens_under_another_install(tmp_path):
    for install in ("first", "second"):
        shutil.copytree(ROOT / "gpu_pz", tmp_path / install / "gpu_pz")
    start = f"""
        import os, pickle, sys
        os.chdir({str(tmp_path)!r})
        sys.path.insert(0, os.path.abspath(os.environ["INSTALL"]))
        def show(batch, one):
            import gpu_pz
            assert os.environ["INSTALL"] in gpu_pz.__file__
            one.step(dict.fromkeys(one.agents, 1))
            print(batch.step(batch.sample_actions()).obs, one.reset(), batch.render().sum())
    """
    save = """
        import dataclasses, gpu_pz
        from gpu_pz.envs import simple_tag_v4
        edited = dataclasses.replace(gpu_pz.spec("cartpole_v1"), time_limit=7)
        both = gpu_pz.make(edited, 2, device="cpu"), simple_tag_v4.parallel_env()
        for env in both:
            env.reset(seed=0)
        with open("both.pkl", "wb") as file:
            pickle.dump(both, file)
        show(*both)
    """
    first = run_python(start + save, INSTALL="first")
    shutil.rmtree(tmp_path / "first")
    load = """
        show(*pickle.load(open("both.pkl", "rb")))
    """
    assert run_python(start + load, INSTALL="second") == first


def test_a_pickle_from_a_newer_release_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(_pickling, "FORMAT", _pickling.FORMAT + 1)
        data = pickle.dumps(pickles.under_way("aec.pkl"))
    with pytest.raises(ValueError, match=r"format 2, from a newer gpu_pz.*Upgrade"):
        pickle.loads(data)
    with pytest.raises(ValueError, match="holds a Novelty, from a newer gpu_pz"):
        gpu_pz._unpickle(1, "Novelty")


def test_a_built_in_spec_is_pickled_by_its_id_unless_it_was_edited():
    spec = gpu_pz.spec("simple_tag_v4", num_good=2)
    assert len(pickle.dumps(spec)) < 120
    assert pickle.loads(pickle.dumps(spec)).teams == spec.teams
    spec.params["good_accel"] = 9.0
    assert pickle.loads(pickle.dumps(spec)).params["good_accel"] == 9.0


def test_an_env_from_a_built_in_spec_is_saved_with_that_specs_options(tmp_path):
    running(gpu_pz.spec("cartpole_v1", sutton_barto_reward=True)).save(tmp_path / "run.npz")
    assert gpu_pz.load(tmp_path / "run.npz", "cpu").spec.constants["SUTTON_BARTO_REWARD"]


def test_a_snapshot_of_an_edited_spec_does_not_open_as_the_built_in_game(tmp_path):
    spec = dataclasses.replace(gpu_pz.spec("cartpole_v1", sutton_barto_reward=True), time_limit=7)
    env = running(spec)
    env.save(tmp_path / "run.npz")
    with pytest.raises(ValueError, match=r"an edited Spec, not of the built-in cartpole_v1.*spec="):
        gpu_pz.load(tmp_path / "run.npz", "cpu")
    assert_twins(gpu_pz.load(tmp_path / "run.npz", "cpu", spec=spec), env)


def test_a_pickle_opens_on_the_device_that_it_was_on(device):
    env = running("cartpole_v1", device=device)
    twin = pickle.loads(pickle.dumps(env))
    assert twin.settings == env.settings
    assert_twins(twin, env)


def test_a_single_env_keeps_its_place_in_its_generator():
    env = gpu_pz.make_single("cartpole_v1")
    env.reset(seed=0)
    assert_same(pickle.loads(pickle.dumps(env)).reset(), env.reset())


def test_a_registered_game_opens_where_it_is_not_registered(own_registry):
    gpu_pz.register("own", toy_games.survivors)
    env = running("own", time_limit=4)
    data = pickle.dumps(env)
    del _registry._factories["own"]
    assert_twins(pickle.loads(data), env)


def test_a_game_whose_rules_have_moved_opens_by_its_id(own_registry, tmp_path, debug_build):
    rules = shutil.copy(toy_games.HERE / "survivors.cuh", tmp_path)

    def before_the_move(**options):
        return dataclasses.replace(toy_games.survivors(**options), rules=rules)

    gpu_pz.register("own", before_the_move)
    env = running("own", last_step="truncated")
    data = pickle.dumps(env)
    (tmp_path / "survivors.cuh").unlink()
    gpu_pz.register("own", lambda last_step: toy_games.nim())
    with pytest.raises(FileNotFoundError, match=r"pickled own are not at .*register\('own'"):
        pickle.loads(data)
    gpu_pz.register("own", toy_games.survivors)
    assert_twins(pickle.loads(data), env)


def test_replacing_a_built_in_id_changes_no_pickles_game(own_registry, tmp_path):
    built_in = running("cartpole_v1")
    before = pickle.dumps(built_in)
    gpu_pz.register("cartpole_v1", toy_games.nim)
    own = running("cartpole_v1")
    assert_twins(pickle.loads(before), built_in)
    assert_twins(pickle.loads(pickle.dumps(own)), own)
    own.save(tmp_path / "own.npz")
    assert_twins(gpu_pz.load(tmp_path / "own.npz", "cpu"), own)
