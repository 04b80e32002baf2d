"""Two levels of government in an epidemic. It is an illustration, and no model of real policy.

    python examples/epidemic.py
    gpu-pz train examples/epidemic.py

Each of 51 regions chooses how much to close, and must then keep to that for a while. Closing slows
a textbook SIR epidemic and costs output. Every four weeks a planner sets a subsidy for urban and
for rural regions, which makes closing cheaper and better obeyed, but has to be paid for. Every
region and every number is made up. The rules are in epidemic.cuh.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
from gymnasium import spaces

import gpu_pz
from gpu_pz import Field, Param, Spec, Team
from gpu_pz.testing import check_env

WEEKS, BUDGET_WEEKS, COOLDOWN, STRICTEST = 52, 4, 3, 4
RURAL, URBAN = KINDS = range(2)
STEPS = 500_000


def made_up_regions(count: int, seed: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)
    people = rng.lognormal(0, 0.8, count)
    is_urban = people > np.median(people)
    return {
        "kind": np.where(is_urban, URBAN, RURAL).astype(np.int32),
        "population": people / people.sum(),
        "contacts": np.where(is_urban, 1.3, 0.9) * rng.uniform(0.9, 1.1, count),
        "beds": rng.uniform(0.02, 0.05, count),
    }


def spec(num_regions: int = 51, map_seed: int = 0) -> Spec:
    share, shares = spaces.Box(0, 1, ()), spaces.Box(0, 1, (len(KINDS),))
    week, levels = spaces.Box(0, WEEKS, ()), spaces.Discrete(STRICTEST + 1)
    local = spaces.Dict(
        week=week,
        susceptible=share,
        infected=share,
        contacts=spaces.Box(0, np.inf, ()),
        beds=share,
        subsidy=share,
        stringency=levels,
        cooldown=spaces.Box(0, COOLDOWN, ()),
    )
    national = spaces.Dict(week=week, susceptible=shares, infected=shares, closed=shares)
    return Spec(
        name="epidemic",
        rules=Path(__file__).with_suffix(".cuh"),
        teams=[
            Team("regions", [f"region_{i}" for i in range(num_regions)], local, levels),
            Team("planner", ["planner"], national, shares),
        ],
        state={
            "susceptible": Field((num_regions,), low=0, high=1),
            "infected": Field((num_regions,), low=0, high=1),
            "stringency": Field((num_regions,), np.uint8, 0, STRICTEST),
            "cooldown": Field((num_regions,), np.uint8, 0, COOLDOWN),
            "subsidy": Field((len(KINDS),), low=0, high=1),
            "strain": Field(low=0),
        },
        tables=made_up_regions(num_regions, map_seed),
        constants={
            "NUM_REGIONS": num_regions,
            "BUDGET_WEEKS": BUDGET_WEEKS,
            "COOLDOWN": COOLDOWN,
            "STRICTEST": STRICTEST,
        },
        params={
            "recovery": Param(0.5, 0, 1),
            "travel": Param(0.1, 0, 1),
            "overload_cost": 10.0,
            "closing_cost": 0.3,
            "tax_cost": 0.1,
        },
        time_limit=WEEKS,
        finite_horizon=True,
        agents_wait=True,
        action_mask="strict",
        training={"total_steps": STEPS, "num_envs": 64, "rollout_steps": WEEKS, "gamma": 1.0},
    )


gpu_pz.register("epidemic", spec)


def reference(world, actions):
    """One week in plain NumPy, which `check_env` compares with the rules."""
    stringency, population = actions[:-1, 0], world["population"]
    subsidies = actions[-1] if world["steps"] % BUDGET_WEEKS == 1 else world["subsidy"]
    subsidy, closed = subsidies[world["kind"]], stringency / STRICTEST
    waited = np.maximum(world["cooldown"].astype(int) - 1, 0)
    cooldown = np.where(stringency == world["stringency"], waited, COOLDOWN)

    s, i, travel = world["susceptible"], world["infected"], world["travel"]
    rate = world["strain"] * world["contacts"] * (1 - 0.4 * (1 + subsidy) * closed)
    cases = -s * np.expm1(-rate * ((1 - travel) * i + travel * population @ i))
    s, i = s - cases, (1 - world["recovery"]) * i + cases

    illness = i + world["overload_cost"] * np.maximum(i - world["beds"], 0)
    lost = world["closing_cost"] * closed**2
    welfare = -population @ (illness + lost + world["tax_cost"] * subsidy**2)
    return {
        "susceptible": s,
        "infected": i,
        "stringency": stringency,
        "cooldown": cooldown,
        "subsidy": subsidies,
        "reward": np.append(-illness - lost * (1 - subsidy / 2), welfare),
    }


def always(action):
    """An opponent that plays one action, whatever it observes."""
    return lambda seen: np.full((len(seen["week"]), *np.shape(action)), action)


def main(steps: int = STEPS, episodes: int = 1000) -> None:
    from gpu_pz.train import evaluate, train  # Playing the game needs no torch.

    check_env(spec(), reference, steps=WEEKS + 8)
    print("The rules match the reference.")
    policy = train("epidemic", total_steps=steps, episodes=2).runs[0].policy

    def returns(episodes=episodes, seed=0, **opponents):
        return evaluate(policy, opponents=opponents, episodes=episodes, seed=seed).returns

    def best_of(team, actions):
        """Chosen on other episodes than those that are reported."""
        trials = {a: returns(max(episodes // 10, 1), 1, **{team: always(a)}) for a in actions}
        return max(trials, key=lambda action: trials[action][team].mean)

    stringency = best_of("regions", range(STRICTEST + 1))
    subsidies = best_of("planner", itertools.product([0.0, 0.25, 0.5, 0.75, 1.0], repeat=2))
    rows = {
        "Both random": returns(regions="random", planner="random"),
        "Random regions": returns(regions="random"),
        f"Best constant stringency, {stringency}": returns(regions=always(stringency)),
        "Random planner": returns(planner="random"),
        "No subsidies": returns(planner=always((0.0, 0.0))),
        f"Best constant subsidies, {subsidies}": returns(planner=always(subsidies)),
        "Both trained": returns(),
    }
    print(f"Returns over {episodes:,} episodes, with 95% intervals. A level not named is trained.")
    print(f"{'':40}{'Regions':>16}{'Planner':>16}")
    for name, row in rows.items():
        print(f"{name:40}{row['regions']!s:>16}{row['planner']!s:>16}")
    print("This is an illustration, and no model of real policy.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=STEPS, help="env-steps of training")
    parser.add_argument("--episodes", type=int, default=1000, help="for each row of the table")
    main(**vars(parser.parse_args()))
