"""A2C (Mnih et al., 2016) and V-trace (Espeholt et al., 2018), on CuLE's schedule.

After every short rollout, one part of the envs takes its turn, and gives one gradient step all that
it has played since its last (Dalton et al., 2020). Most of that was played by older weights, which
V-trace corrects for and A2C does not.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from gpu_pz import Env
from gpu_pz._learning.advantages import lambda_returns
from gpu_pz.train._algorithms.actor_critic import ActorAndCritic
from gpu_pz.train._algorithms.adam import Adam
from gpu_pz.train._algorithms.base import follow_inputs
from gpu_pz.train._algorithms.config import Config
from gpu_pz.train._algorithms.kernel_losses import with_kernel
from gpu_pz.train._algorithms.losses import Loss, Pass, PolicyLoss, ValueLoss
from gpu_pz.train._algorithms.replaying import memories_through, weights_of
from gpu_pz.train._collecting.replay import Replay, Rows
from gpu_pz.train._collecting.rollout import Rollout
from gpu_pz.train._collecting.seats import Teams
from gpu_pz.train._draws import Draws
from gpu_pz.train._networks.perceptron import Perceptron


class A2C(ActorAndCritic):
    """A `Learner`. Its `kl` is from the weights that played to those that learn."""

    def __init__(
        self,
        teams: Teams,
        env: Env,
        configs: Sequence[Config],
        generators: Sequence[torch.Generator],
    ) -> None:
        super().__init__(teams, env, configs, generators)
        config = self._config
        self._steps = config.rollout_steps * config.minibatches
        actors = self.actor.blank_memory(env.num_envs, self._count)
        networks = {} if actors is None else {"actor": actors, **self.memories}
        self.replay = Replay(
            env, self._agents, self.actor, networks, self._steps, config.rollout_steps
        )
        self.memories = {**self.memories, **self.replay.memories}

    def update(self, rollout: Rollout, remaining: Tensor, draws: Draws) -> Tensor:
        self._remember(rollout, draws)
        parts, each = self._config.minibatches, self._each
        batch = self.replay.latest(self.actor_adam.steps[:1] % parts, parts, self._steps)
        rows, critic = batch.rows, self.critic

        observations = self.actor.one_hot(rows.obs.flatten(1, 3))
        legal = None if rows.legal is None else rows.legal.flatten(1, 3)
        actions = rows.actions.flatten(1, 3)
        history = batch.history("actor", rows.acting.flatten(1))
        states = (
            observations if rows.state is None else self._state_inputs(rows.state.flatten(1, 2))
        )
        critics_past, wanted = batch.history("critic"), self._as_critic_outputs(rows.alive)

        # There is one gradient step, so the passes that give its targets can give its slopes too.
        # A perceptron's loss has faster ways of its own.
        actors_pass = critics_pass = None
        if isinstance(self.actor.network, Perceptron):
            given = self.actor(observations, legal)
        else:
            actors_pass = Pass.through(
                self.actor.network, lambda own: self.actor(observations, legal, own, history)
            )
            given = actors_pass.given
        if isinstance(network := critic.network, Perceptron):
            values = critic.values(states, wanted)
        else:
            critics_pass = Pass.through(
                network, lambda own: network(network.features(states, critics_past, own), own)
            )
            values = critic.as_values(critics_pass.given.detach(), wanted)

        played = rows.played[..., None].clone()
        played[:, -1] = False  # The last row only ends the sequence.
        decided, alive = (rows.acting & played).flatten(1), rows.alive & played
        log_probs = self.actor.head.log_prob(given, actions).detach().where(decided, 0.0)
        log_ratio = (log_probs - rows.log_probs.flatten(1)).where(decided, 0.0)

        values = (values[..., self._agents] if self._central else values).reshape(rows.alive.shape)
        returns = self.returns(rows, values, log_ratio.view(rows.acting.shape))
        critic.returns.add(returns.flatten(1)[..., None], alive.flatten(1))
        targets = critic.returns.standardised(returns.flatten(1)[..., None]).view(returns.shape)
        counted = self._as_critic_outputs(alive)

        # At the weights that gave `log_probs`, the gradient of PPO's objective is the plain one.
        policy_loss = PolicyLoss(
            self.actor,
            observations,
            legal,
            actions,
            log_probs,
            (returns - values).flatten(1) / critic.returns.spread,
            each["clip"],
            each["entropy_bonus"] * remaining,
            history,
        )
        value_loss = ValueLoss(
            critic.network, states, self._as_critic_outputs(targets), counted, critics_past
        )
        of_actor = self._step(policy_loss, actors_pass, decided, self.actor_adam, remaining)
        of_critic = self._step(
            value_loss, critics_pass, counted.any(2), self.critic_adam, remaining
        )
        kl = ((log_ratio.exp() - 1 - log_ratio) * weights_of(decided)).sum(1, keepdim=True)
        return torch.cat([of_actor[:, :1], of_critic, of_actor[:, 1:2], kl], 1)

    def returns(self, rows: Rows, values: Tensor, log_ratio: Tensor) -> Tensor:
        """Each is [runs, steps + 1, sequences, agents]."""

        def by_time(array: Tensor) -> Tensor:
            return array.transpose(0, 1)

        value, weight = by_time(values), by_time(log_ratio).clamp(max=0).exp()
        returns = lambda_returns(
            reward=by_time(rows.reward)[:-1],
            next_value=value[1:],
            acts_next=by_time(rows.acting)[1:],
            terminated=~by_time(rows.survives)[:-1],
            truncated=~by_time(rows.played)[1:, ..., None],
            gamma=self._each["gamma"][:, None, None],
            gae_lambda=self._each["gae_lambda"][:, None, None],
            off_policy=(value[:-1], weight[:-1]) if self._config.algorithm == "vtrace" else None,
        )
        return by_time(torch.cat([returns, value[-1:]])).contiguous()

    def _remember(self, rollout: Rollout, draws: Draws) -> None:
        buffer, before = rollout.buffer, rollout.before
        observations = self._observations(rollout, buffer.obs)
        states = observations
        if self._central:
            states = self._state_inputs(rollout.rows(buffer.global_state))
        decided = rollout.rows(before.acting, self._agents)[..., 0]
        alive = rollout.by_run(before.alive, self._agents)
        follow_inputs(self.actor.network, observations, decided, draws)
        follow_inputs(self.critic.network, states, self._as_critic_outputs(alive).any(2), draws)
        memories = {}
        if (critics := self.memories.get("critic")) is not None:
            actors = rollout.first_memory(self.actor)
            memories = {
                "actor": memories_through(
                    rollout, self.actor.network, observations, actors, decided
                ),
                "critic": memories_through(rollout, self.critic.network, states, critics),
            }
            critics.copy_(memories["critic"][-1])
        self.replay.add(rollout, memories)

    def _as_critic_outputs(self, array: Tensor) -> Tensor:
        """From [runs, T, envs, its agents]."""
        if not self._central:
            return array.flatten(1)[..., None]
        outputs = array.new_zeros((*array.shape[:3], len(self._own)))
        outputs[..., self._agents] = array
        return outputs.flatten(1, 2)

    def _step(
        self, loss: Loss, made: Pass | None, counted: Tensor, adam: Adam, remaining: Tensor
    ) -> Tensor:
        rows = torch.arange(counted.shape[1], device=counted.device).repeat(len(counted), 1)
        if made:
            terms = loss.gradient(rows, weights_of(counted), adam.gradient, made)
        else:
            fastest = with_kernel(loss) if counted.is_cuda else loss
            terms = fastest.gradient(rows, weights_of(counted), adam.gradient)
        rate = self._each["learning_rate"] * remaining
        adam.step(loss.network.flat, rate, self._each["max_grad_norm"])
        return terms
