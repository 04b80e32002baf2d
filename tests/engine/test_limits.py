"""Past a limit, or past the memory there is, the refusal is quick and gives the figure."""

import json
import re
import sys

import pytest

from gpu_pz import _memory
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
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(_memory, "_MEMBERSHIPS", tmp_path / "membership")
    monkeypatch.setattr(_memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(_memory, "_cgroup_limits", _memory._cgroup_limits.__wrapped__)
    with pytest.raises(MemoryError, match=r"this container or job is limited to 0\.2 GB"):
        make("cartpole_v1", 10**7)
    assert make("cartpole_v1", 1000).num_envs == 1000
