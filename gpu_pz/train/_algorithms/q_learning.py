"""DQN (Mnih et al., 2015), VDN (Sunehag et al., 2018) and QMIX (Rashid et al., 2018).

They differ only in what has a value: each agent, the sum of a team's, or a mixture of them. That is
a "unit" here. All take double Q-learning's targets (van Hasselt et al., 2016) through Peng's Q(λ).
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from gpu_pz import Env
from gpu_pz._learning.advantages import lambda_returns
from gpu_pz.train._algorithms.adam import Adam
from gpu_pz.train._algorithms.base import Base, follow_inputs
from gpu_pz.train._algorithms.config import Config
from gpu_pz.train._algorithms.replaying import memories_through, weights_of
from gpu_pz.train._collecting.observed import one_hot_of_state
from gpu_pz.train._collecting.replay import Replay, Rows, Sequences
from gpu_pz.train._collecting.rollout import Rollout
from gpu_pz.train._collecting.seats import Teams
from gpu_pz.train._draws import Draws
from gpu_pz.train._networks.heads import ActionValues
from gpu_pz.train._networks.mixer import Mixer
from gpu_pz.train._networks.network import Network

# The parameters of the actor, and of the mixer if there is one.
Parts = Sequence[Sequence[Tensor]]


class Schedule(nn.Module):
    """What lags behind the weights or follows the clock: the target networks, and ε."""

    epsilon: Tensor

    def __init__(self, networks: Sequence[Network]) -> None:
        super().__init__()
        self.register_buffer("epsilon", networks[0].flat.new_ones(networks[0].runs))
        for number, network in enumerate(networks):
            self.register_buffer(f"target_{number}", torch.zeros_like(network.flat))

    @property
    def targets(self) -> list[Tensor]:
        return [own for name, own in self.named_buffers() if name != "epsilon"]


class QLearner(Base):
    """A `Learner`."""

    figures: tuple[str, ...] = ("value_loss", "value", "epsilon")

    def __init__(
        self,
        teams: Teams,
        env: Env,
        configs: Sequence[Config],
        generators: Sequence[torch.Generator],
    ) -> None:
        super().__init__(teams, env, configs, generators)
        runs, config = len(configs), self._config
        self._trained: list[tuple[Network, Adam]] = [(self.actor.network, self.actor_adam)]
        if config.algorithm == "qmix":
            self._state_inputs = one_hot_of_state(env)
            self.mixer = Mixer(runs, self._state_inputs.size, self._count)
            self.mixer.randomise(generators, last_gain=0.5)
            self.mixer_adam = Adam(self.mixer.flat)
            self._trained.append((self.mixer, self.mixer_adam))
        self.schedule = Schedule([network for network, _ in self._trained])
        self.to(env.device)
        assert isinstance(self.actor.head, ActionValues)
        self._value_of, self.actor.head.epsilon = self.actor.head.value, self.schedule.epsilon

        memory = self.actor.blank_memory(env.num_envs, self._count)
        networks = {} if memory is None else {"actor": memory}
        steps = config.replay_steps // config.num_envs
        self.replay = Replay(env, self._agents, self.actor, networks, steps, config.rollout_steps)
        self.memories: Mapping[str, Tensor] = self.replay.memories

    def update(self, rollout: Rollout, remaining: Tensor, draws: Draws) -> Tensor:
        config, each, epsilon = self._config, self._each, self.schedule.epsilon
        self._remember(rollout, draws)
        rate, figures = each["learning_rate"] * remaining, []
        for _ in range(config.minibatches):
            self._move_targets()
            batch = self.replay.sample(
                config.batch_size // config.sequence_steps, config.sequence_steps, draws
            )
            figures.append(self.gradients(batch))
            for network, adam in self._trained:
                adam.step(network.flat, rate, each["max_grad_norm"])
        reported = torch.cat([torch.stack(figures).mean(0), epsilon[:, None]], 1)
        explored = (1 - remaining) / config.exploration_fraction
        epsilon.copy_(1 + (each["final_epsilon"] - 1) * explored.nan_to_num(1.0).clamp(max=1))
        return reported

    def gradients(self, batch: Sequences) -> Tensor:
        """Writes them for the optimisers, and gives the loss and the mean value as [runs, 2]."""
        flats = [network.flat.detach().requires_grad_() for network, _ in self._trained]
        with torch.enable_grad():
            values, returns, counted = self.values_and_returns(batch, self._parts(flats))
            weights = weights_of(counted.flatten(1))
            loss = ((values - returns).flatten(1).square() * weights).sum(1)
            slopes = torch.autograd.grad(loss.sum(), flats)
        for (_, adam), slope in zip(self._trained, slopes, strict=True):
            adam.gradient.copy_(slope)
        return torch.stack([loss.detach(), (values.detach().flatten(1) * weights).sum(1)], 1)

    def values_and_returns(self, batch: Sequences, parts: Parts) -> tuple[Tensor, Tensor, Tensor]:
        """And whether each counts. All are [runs, steps, sequences, units]."""
        rows, lagging = batch.rows, self._parts(self.schedule.targets)
        observations = self.actor.one_hot(rows.obs.flatten(1, 3))
        legal = None if rows.legal is None else rows.legal.flatten(1, 3)
        history = batch.history("actor", rows.acting.flatten(1))
        given = self.actor(observations, legal, parts[0], history)
        values = self._of_units(self._value_of(given.rows, rows.actions.flatten(1, 3)), rows, parts)

        with torch.no_grad():
            best = self.actor.head.sample(given, given.rows.new_zeros(()))
            judged = self.actor(observations, legal, lagging[0], history).rows
            ahead = self._of_units(self._value_of(judged, best), rows, lagging)

        reward, acting, survives = rows.reward, rows.acting, rows.survives
        if self._config.algorithm != "dqn":
            reward = reward.mean(3, keepdim=True)
            acting, survives = acting.any(3, keepdim=True), survives.any(3, keepdim=True)
        known = _is_known(rows.played[:, :-1, :, None], ~survives[:, :-1] | acting[:, 1:])
        returns = lambda_returns(
            reward=reward[:, :-1].transpose(0, 1),
            next_value=ahead[:, 1:].transpose(0, 1),
            acts_next=acting[:, 1:].transpose(0, 1),
            terminated=~survives[:, :-1].transpose(0, 1),
            truncated=~known.roll(-1, 1).transpose(0, 1),
            gamma=self._each["gamma"][:, None, None],
            gae_lambda=self._each["gae_lambda"][:, None, None],
        )
        return values[:, :-1], returns.transpose(0, 1), known & acting[:, :-1]

    def _of_units(self, values: Tensor, rows: Rows, parts: Parts) -> Tensor:
        """An agent that waits, or has left, adds nothing."""
        values = values.view(rows.acting.shape).where(rows.acting, 0.0)
        if self._config.algorithm == "dqn":
            return values
        if rows.state is None:
            return values.sum(3, keepdim=True)
        states = self._state_inputs(rows.state.flatten(1, 2))
        mixed = self.mixer.mix(values.flatten(1, 2), states, parts[1])
        return mixed.view(*values.shape[:3], 1)

    def _remember(self, rollout: Rollout, draws: Draws) -> None:
        network, before = self.actor.network, rollout.before
        observations = self._observations(rollout, rollout.buffer.obs)
        decided = rollout.rows(before.acting, self._agents)[..., 0]
        follow_inputs(network, observations, decided, draws)
        if before.global_state is not None:
            anyone = decided.unflatten(1, (-1, self._count)).any(2)
            states = self._state_inputs(rollout.rows(before.global_state))
            follow_inputs(self.mixer, states, anyone, draws)
        memories = {}
        if network.memory_width:
            start = rollout.first_memory(self.actor)
            memories["actor"] = memories_through(rollout, network, observations, start, decided)
        self.replay.add(rollout, memories)

    def _move_targets(self) -> None:
        """They start as the first weights, wherever those came from."""
        rate = self._each["target_rate"].where(self.actor_adam.steps > 0, 1.0)[:, None]
        for target, (network, _) in zip(self.schedule.targets, self._trained, strict=True):
            target.lerp_(network.flat, rate)

    def _parts(self, flats: Sequence[Tensor]) -> Parts:
        return [
            network.parts(flat) for (network, _), flat in zip(self._trained, flats, strict=True)
        ]


def _is_known(played: Tensor, settles: Tensor) -> Tensor:
    """Whether the sequence holds all of a step's return, up to an ending or another decision.

    One who waits has no action to value, so a return cannot bootstrap from there.
    """
    steps = played.shape[1]
    times = torch.arange(steps, device=played.device)[:, None, None]

    def next_time(flags: Tensor) -> Tensor:
        return times.where(flags, steps).flip(1).cummin(1).values.flip(1)

    return next_time(settles) < next_time(~played)
