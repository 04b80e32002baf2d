"""Past a limit, or past the memory there is, the refusal is quick and gives the figure."""

import json
import os
import re
import sys

import pytest

import gpu_pz
from gpu_pz._backends import cgroups, cpu
from gpu_pz._runtime import memory
from gpu_pz._statistics import Launcher
from gpu_pz._timestep import flatten
from tests.helpers import make, run_python

# Each request, and what its refusal must say.
REQUESTS = {
    "make('cartpole_v1', 2**30 + 1)": "1 to 1,073,741,824",
    "make('cartpole_v1', 10**8)": r"take [\d.]+ GB, but `ulimit -v` allows 2.0",
    "make('overcooked_v0', 10**7)": r"10,000,000 envs would take [\d.]+ GB",
    "make('cartpole_v1', 1000).empty(steps=10**6)": "1,000,000 steps of 1,000 envs would take",
    "make('cartpole_v1', num_threads=10**6)": "1 to 256",
    "make('simple_tag_v4', num_adversaries=10**9)": "to 1,000,",
    "make('simple_spread_v4', N=10**9)": "to 1,000,",
    "make('simple_spread_v4', 1000, N=1000)": r"1,000 envs would take [\d.]+ GB",
    "make('tag_continuous_v0', num_runners=10**9)": "to 30,000,",
    "make('tag_continuous_v0', num_runners=30_000)": "at most 6,000 agents",
    "make('tag_gridworld_v0', num_taggers=10**9)": "to 4,000,",
    "make('tag_gridworld_v0', grid_length=10**9)": "30,?000",
    "make('smax_v0', num_allies=10**9)": "to 500,",
    "make('hanabi_v5', players=10**9)": "to 5,",
    "make('overcooked_v0', layout='\\n'.join(['X' * 500] * 500))": "limit is 32 each way",
    "make('overcooked_v0', layout=huge)": r"[\d,]+ bytes",
    "gpu_pz.load(huge, 'cpu')": "not a gpu_pz snapshot",
}

UNDER_CAPS = """
    import json, os, resource, gpu_pz
    from tests.helpers import make

    make("cartpole_v1")  # Compiled before the caps, which a compiler would inherit.
    seconds = int(sum(os.times()[:2])) + 10
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
    huge, refusals = os.environ["HUGE"], {}
    for request in json.loads(os.environ["REQUESTS"]):
        try:
            refusals[request] = repr(eval(request))
        except (ValueError, MemoryError) as error:
            refusals[request] = str(error)
    make("cartpole_v1", 1000).reset()
    print(json.dumps(refusals))
"""


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    huge = tmp_path_factory.mktemp("limits") / "huge.layout"
    with huge.open("wb") as file:
        file.truncate(4 * 10**9)  # Sparse, so it takes no room.
    output = run_python(UNDER_CAPS, HUGE=huge, REQUESTS=json.dumps([*REQUESTS]), OMP_NUM_THREADS=1)
    huge.unlink()
    return json.loads(output)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces RLIMIT_AS")
@pytest.mark.parametrize("call", REQUESTS)
def test_too_much_is_refused_within_two_gigabytes_and_ten_seconds(refusals, call):
    assert re.search(REQUESTS[call], refusals[call])


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "200000000"}),
        ("0::/job/step", {"job/memory.max": "200000000", "job/step/memory.max": "max"}),
        ("5:cpu,cpuacct:/a\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": "200000000"}),
    ],
    ids=["a container", "a job's parent group", "a container on cgroups v1"],
)
def test_a_containers_memory_limit_is_heeded(tmp_path, monkeypatch, membership, files):
    pretend_cgroups(tmp_path, monkeypatch, membership, files)
    with pytest.raises(MemoryError, match=r"this container or job is limited to 0\.2 GB"):
        make("cartpole_v1", 10**7)
    assert make("cartpole_v1", 1000).num_envs == 1000


def pretend_cgroups(folder, monkeypatch, membership, files):
    for name, text in {**files, "membership": membership}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
    monkeypatch.setattr(cgroups, "_MEMBERSHIPS", folder / "membership")
    monkeypatch.setattr(cgroups, "_CGROUPS", folder)
    monkeypatch.setattr(memory, "memory_limits", cgroups.memory_limits.__wrapped__)
    monkeypatch.setattr(cpu, "cpu_limits", cgroups.cpu_limits.__wrapped__)


@pytest.mark.parametrize("arrays", ["numpy", "torch"])
def test_a_batch_with_no_room_for_two_results_refuses_a_second(arrays, tmp_path, monkeypatch):
    env = make("cartpole_v1", 1000)
    result = sum(array.nbytes for array in flatten(env.reset()).values())
    state = sum(array.nbytes for array in env.snapshot().values() if len(array) == 1000)
    pretend_cgroups(tmp_path, monkeypatch, "0::/", {"memory.max": str(state + 2 * result)})
    roomy, tight = (
        gpu_pz.make("cartpole_v1", n, device="cpu", arrays=arrays) for n in (1000, 1001)
    )
    assert len([roomy.reset(), roomy.observe()]) == 2
    held = tight.reset()
    with pytest.raises(MemoryError, match=r"Two results of 1,001 envs would take.*out="):
        tight.step(tight.sample_actions())
    assert tight.step(tight.sample_actions(), out=held).episode_length.max() == 1
    snapshot = tight.snapshot()
    tight.step(tight.sample_actions(), out=held)
    with pytest.raises(MemoryError, match="Two results"):
        tight.restore(snapshot)
    held = held.obs.detach() if arrays == "torch" else held.obs
    with pytest.raises(MemoryError, match="Two results"):
        tight.observe()
    del held
    assert tight.step(tight.sample_actions()).episode_length.max() == 3
    with pytest.raises(MemoryError, match="2,000 envs would take"):
        make("cartpole_v1", 2000)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces RLIMIT_AS")
def test_the_largest_batch_that_ulimit_allows_can_loop_and_a_third_result_is_explained():
    code = """
        import resource, psutil
        from tests.helpers import make

        (one := make("overcooked_v0")).reset()
        state = sum(array.nbytes for array in one.snapshot().values())
        most = psutil.Process().memory_info().vms + 10**8
        resource.setrlimit(resource.RLIMIT_AS, (most, most))
        for size in range(200_000, 0, -5000):
            try:
                env = make("overcooked_v0", size, num_threads=1)
                ts = env.reset()
                ts = env.step(env.sample_actions())
                break
            except MemoryError:
                env = ts = None
        # The state is not counted twice.
        assert size * (2 * ts.obs[0].nbytes + state) > 0.8 * 10**8, size
        for _ in range(3):
            ts = env.step(env.sample_actions())
        try:
            [env.observe() for _ in range(2)]
        except MemoryError as error:
            print(error)
    """
    assert "no room for another result" in run_python(code)


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("membership", "files", "openmp", "cores"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, "", 2),
        ("0::/", {"cpu.max": "max 100000"}, "", 64),
        ("0::/", {"cpu.max": "10000 100000"}, "8", 1),
        ("0::/job/step", {"job/cpu.max": "125000 50000", "job/step/cpu.max": "max 1000"}, "", 3),
        ("5:cpu,cpuacct:/docker/a\n0::/", version_1("cpu,cpuacct", "400000"), "", 4),
        ("5:cpuacct,cpu:/a", version_1("cpu/a", "400000"), "", 4),
        ("5:cpu:/\n3:cpuset:/", version_1("cpu", "-1"), "", 64),
        ("0::/", {"cpu.max": "800000 100000"}, "3", 3),
        ("", {}, " 4,2\r", 4),
        *(("", {}, no_limit, 64) for no_limit in ("128", "0", "-1", "many")),
    ],
)
def test_the_default_threads_heed_a_quota_and_openmp(
    tmp_path, monkeypatch, membership, files, openmp, cores
):
    pretend_cgroups(tmp_path, monkeypatch, membership, files)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    for asked, expected in [(None, cores), (5, 5)]:
        env = make("cartpole_v1", 100_000, num_threads=asked)
        assert env._runner().backend.addresses["num_threads"] == expected
        assert Launcher.of(env)._most_threads == expected
