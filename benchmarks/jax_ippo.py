"""IPPO on JaxMARL's simple_spread, wholly inside one jit: the peer of gpu_pz's trainer.

It has the networks, envs, rollout and gradient steps that `Work` gives both. It is spared our
running statistics, and the values of final observations. `benchmarks/training.py` times it.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jaxmarl
import optax

Layers = list[tuple[jax.Array, jax.Array]]


class Samples(NamedTuple):
    obs: jax.Array
    action: jax.Array
    log_prob: jax.Array
    advantage: jax.Array
    target: jax.Array


class Run(NamedTuple):
    """`networks` and `adams` are each the actor's and the critic's. `obs` is [env, agent, ...]."""

    networks: tuple[Layers, Layers]
    adams: tuple[Any, Any]
    games: Any
    obs: jax.Array
    key: jax.Array


def random_layers(key: jax.Array, sizes: list[int], last_gain: float) -> Layers:
    gains = [2**0.5] * (len(sizes) - 2) + [last_gain]
    parts = zip(jax.random.split(key, len(gains)), gains, itertools.pairwise(sizes), strict=True)
    draw = jax.nn.initializers.orthogonal
    return [(draw(gain)(key, shape), jnp.zeros(shape[1])) for key, gain, shape in parts]


def perceptron(layers: Layers, rows: jax.Array) -> jax.Array:
    for i, (weight, bias) in enumerate(layers):
        rows = (jax.nn.relu(rows) if i else rows) @ weight + bias
    return rows


def picked(log_probs: jax.Array, action: jax.Array) -> jax.Array:
    return (log_probs * jax.nn.one_hot(action, log_probs.shape[-1])).sum(-1)


class Ippo:
    def __init__(self, work: Any) -> None:
        self.work, self.env = work, jaxmarl.make("MPE_simple_spread_v3")
        self.optimiser = optax.chain(
            optax.clip_by_global_norm(work.max_grad_norm), optax.adam(work.learning_rate, eps=1e-5)
        )

    def start(self, key: jax.Array) -> Run:
        env, hidden = self.env, self.work.hidden
        key, for_actor, for_critic, for_games = jax.random.split(key, 4)
        obs, games = jax.vmap(env.reset)(jax.random.split(for_games, self.work.num_envs))
        obs = self._stacked(obs)
        inputs, choices = obs.shape[-1], env.action_space(env.agents[0]).n
        actor = random_layers(for_actor, [inputs, *hidden, choices], 0.01)
        critic = random_layers(for_critic, [inputs, *hidden, 1], 0.1)
        adams = (self.optimiser.init(actor), self.optimiser.init(critic))
        return Run((actor, critic), adams, games, obs, key)

    def update(self, run: Run) -> tuple[Run, jax.Array]:
        """Also gives the rollout's mean reward."""
        work = self.work
        key, for_steps, for_epochs = jax.random.split(run.key, 3)
        run, steps = jax.lax.scan(self._play, run, jax.random.split(for_steps, work.rollout_steps))
        obs, action, log_prob, reward, done = steps
        advantage, target = self._advantages(run, obs, reward, done)
        samples = Samples(obs, action, log_prob, advantage, target)
        samples = jax.tree.map(lambda array: array.reshape(-1, *array.shape[3:]), samples)

        def descend(run: Run, rows: jax.Array) -> tuple[Run, None]:
            return self._descend(run, jax.tree.map(lambda array: array[rows], samples)), None

        keys = jax.random.split(for_epochs, work.epochs)
        orders = jax.vmap(lambda key: jax.random.permutation(key, action.size))(keys)
        run, _ = jax.lax.scan(descend, run, orders.reshape(work.epochs * work.minibatches, -1))
        return run._replace(key=key), reward.mean()

    def _stacked(self, by_agent: dict[str, jax.Array]) -> jax.Array:
        return jnp.stack([by_agent[agent] for agent in self.env.agents], 1)

    def _play(self, run: Run, key: jax.Array) -> tuple[Run, tuple[jax.Array, ...]]:
        keys = jax.random.split(key, self.work.num_envs + 1)
        log_probs = jax.nn.log_softmax(perceptron(run.networks[0], run.obs))
        action = jax.random.categorical(keys[0], log_probs)
        by_agent = dict(zip(self.env.agents, action.T, strict=True))
        obs, games, reward, done, _ = jax.vmap(self.env.step)(keys[1:], run.games, by_agent)
        step = (run.obs, action, picked(log_probs, action), *map(self._stacked, (reward, done)))
        return run._replace(games=games, obs=self._stacked(obs)), step

    def _advantages(
        self, run: Run, obs: jax.Array, reward: jax.Array, done: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        value = perceptron(run.networks[1], jnp.concatenate([obs, run.obs[None]]))[..., 0]
        discount = self.work.gamma * ~done
        surprise = reward + discount * value[1:] - value[:-1]

        def look_back(later: jax.Array, step: tuple[jax.Array, jax.Array]) -> Any:
            advantage = step[0] + step[1] * self.work.gae_lambda * later
            return advantage, advantage

        _, advantage = jax.lax.scan(look_back, 0 * value[0], (surprise, discount), reverse=True)
        return (advantage - advantage.mean()) / (advantage.std() + 1e-8), advantage + value[:-1]

    def _policy_loss(self, actor: Layers, batch: Samples) -> jax.Array:
        log_probs, clip = jax.nn.log_softmax(perceptron(actor, batch.obs)), self.work.clip
        ratio = jnp.exp(picked(log_probs, batch.action) - batch.log_prob)
        gain = jnp.minimum(
            ratio * batch.advantage, ratio.clip(1 - clip, 1 + clip) * batch.advantage
        )
        entropy = -(jnp.exp(log_probs) * log_probs).sum(-1)
        return -(gain + self.work.entropy_bonus * entropy).mean()

    def _value_loss(self, critic: Layers, batch: Samples) -> jax.Array:
        return jnp.square(perceptron(critic, batch.obs)[:, 0] - batch.target).mean()

    def _descend(self, run: Run, batch: Samples) -> Run:
        networks, adams = [], []
        losses = (self._policy_loss, self._value_loss)
        for loss, network, adam in zip(losses, run.networks, run.adams, strict=True):
            change, adam = self.optimiser.update(jax.grad(loss)(network, batch), adam)
            networks.append(optax.apply_updates(network, change))
            adams.append(adam)
        return run._replace(networks=tuple(networks), adams=tuple(adams))


def trainer(work: Any, runs: int, updates: int, device: str) -> Callable[[], float]:
    """A function that takes so many more updates in one call, and gives the last mean reward."""
    if (found := jax.default_backend()) != {"cpu": "cpu", "cuda": "gpu"}[device]:
        raise RuntimeError(f"JAX runs on the {found}, so it has no figure for {device}")
    ippo = Ippo(work)

    def train(run: Run) -> tuple[Run, jax.Array]:
        return jax.lax.scan(lambda run, _: ippo.update(run), run, length=updates)

    # One run is faster with no axis of runs at all.
    keys = jax.random.split(jax.random.key(0), runs)
    start, train_all = (jax.vmap(ippo.start), jax.vmap(train)) if runs > 1 else (ippo.start, train)
    state = jax.jit(start)(keys if runs > 1 else keys[0])
    compiled = jax.jit(train_all).lower(state).compile()

    def go_on() -> float:
        nonlocal state
        state, rewards = compiled(state)
        return float(jax.block_until_ready(rewards)[..., -1].mean())

    return go_on
