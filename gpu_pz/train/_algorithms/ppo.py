"""PPO's update, for one actor and its critic in each run."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from gpu_pz._learning.advantages import lambda_returns
from gpu_pz._learning.horizon import is_terminal
from gpu_pz.train import _ranks
from gpu_pz.train._algorithms.actor_critic import ActorAndCritic
from gpu_pz.train._algorithms.adam import Adam
from gpu_pz.train._algorithms.base import follow_inputs
from gpu_pz.train._algorithms.kernel_losses import KernelLoss, with_kernel
from gpu_pz.train._algorithms.losses import Loss, PolicyLoss, ValueLoss
from gpu_pz.train._collecting.rollout import Rollout
from gpu_pz.train._draws import Draws
from gpu_pz.train._networks.moments import Moments
from gpu_pz.train._networks.network import History


class PPO(ActorAndCritic):
    """A `Learner` (Schulman et al., 2017)."""

    def update(self, rollout: Rollout, remaining: Tensor, draws: Draws) -> Tensor:
        """The learning rate and the entropy bonus fall with the share of the run `remaining`."""
        actor, critic, agents, each = self.actor, self.critic, self._agents, self._each
        buffer, before = rollout.buffer, rollout.before

        # The actor learns from decisions. The critic also has to value agents who are waiting.
        states = self.critic_inputs(rollout)
        observations = self._observations(rollout, buffer.obs) if self._central else states
        decided = rollout.rows(before.acting, agents)[..., 0]
        alive = self._as_critic_outputs(rollout, before.alive)
        lived = alive.any(2)
        follow_inputs(actor.network, observations, decided, draws)
        follow_inputs(critic.network, states, lived, draws)

        actors_past, critics_past = self._histories(rollout, decided)
        values, returns = self.values_and_returns(rollout, states, critics_past)
        advantages = (returns - values)[..., agents if self._central else slice(None)].flatten(1)
        critic.returns.add(returns.flatten(1)[..., None], alive.flatten(1))
        targets = critic.returns.standardised(returns.reshape(alive.shape)).contiguous()

        masks = actor.head.own_masks(before.action_mask)
        policy_loss = PolicyLoss(
            actor,
            observations,
            None if masks is None else rollout.rows(masks, agents),
            rollout.rows(rollout.actions, agents, actor.head.columns).where(decided[..., None], 0),
            rollout.rows(rollout.log_probs, agents)[..., 0].where(decided, 0.0),
            _standardised(advantages, decided),
            each["clip"],
            each["entropy_bonus"] * remaining,
            actors_past,
        )
        value_loss = ValueLoss(critic.network, states, targets, alive, critics_past)

        rate = each["learning_rate"] * remaining
        of_actor = self._fit(policy_loss, decided, self.actor_adam, rate, draws)
        of_critic = self._fit(value_loss, lived, self.critic_adam, rate, draws)
        return torch.cat([of_actor[:, :1], of_critic, of_actor[:, 1:]], 1)

    def values_and_returns(
        self, rollout: Rollout, states: Tensor, history: History | None = None
    ) -> tuple[Tensor, Tensor]:
        """Each is [runs, T, envs, agents], from the critic's inputs for the whole buffer.

        With a `history`, the critic's memory moves on to the end of the rollout.
        """
        after, critic = rollout.after, self.critic

        def by_time(array: Tensor) -> Tensor:
            valued = slice(None) if self._central else self._agents
            return rollout.by_run(array, valued).transpose(0, 1)

        def values_of(inputs: Tensor, wanted: Tensor) -> Tensor:
            values = critic.values(inputs, self._as_critic_outputs(rollout, wanted))
            return values.reshape(len(values), len(wanted), self._config.num_envs, -1)

        features = critic.network.features(states, history)
        values = values_of(features, rollout.buffer.alive)
        if history is not None:
            # The buffer's last step is the next rollout's first, so it is not remembered yet.
            sequences, memory = history.start.shape[1], self.memories["critic"]
            history = History(features[:, :-sequences])
            memory.copy_(history.start[:, -sequences:].reshape(memory.shape))
        next_values = values[:, 1:].transpose(0, 1)
        terminal = is_terminal(self._spec, after.terminated, after.truncated)
        if not self._spec.finite_horizon:
            # After a time limit the next observation is of a new episode, so value the final one.
            out_of_time = after.truncated & ~terminal
            kept = rollout.finals
            if history is not None:
                past = history.start.unflatten(1, (-1, sequences)).transpose(0, 1)
                history = History(kept.by_period(past).transpose(0, 1).flatten(1, 2))
            finals = critic.network.features(self.critic_inputs(rollout, final=True), history)
            final_values = values_of(finals, kept.by_period(out_of_time)).transpose(0, 1)
            final_values = kept.by_step(final_values, values[:, :-1].transpose(0, 1))
            next_values = final_values.where(by_time(out_of_time), next_values)
        returns = lambda_returns(
            reward=by_time(after.reward),
            next_value=next_values,
            acts_next=by_time(after.acting),
            terminated=by_time(terminal),
            truncated=by_time(after.truncated),
            gamma=self._each["gamma"][:, None, None],
            gae_lambda=self._each["gae_lambda"][:, None, None],
        )
        return values[:, :-1], returns.transpose(0, 1).contiguous()

    def critic_inputs(self, rollout: Rollout, final: bool = False) -> Tensor:
        """A central critic has a row for each env, and an independent one for each agent."""
        source = rollout.finals if final else rollout.buffer
        if self._central:
            return self._state_inputs(rollout.rows(source.global_state))
        return self._observations(rollout, source.obs)

    def _histories(
        self, rollout: Rollout, decided: Tensor
    ) -> tuple[History | None, History | None]:
        """The actor's, which remembers its decisions alone, and the critic's."""
        if not self.memories:
            return None, None
        actors = rollout.first_memory(self.actor)
        return rollout.history(actors, decided), rollout.history(self.memories["critic"].clone())

    def _as_critic_outputs(self, rollout: Rollout, flags: Tensor) -> Tensor:
        if self._central:
            return rollout.rows(flags & self._own)
        return rollout.rows(flags, self._agents)

    def _fit(self, loss: Loss, counted: Tensor, adam: Adam, rate: Tensor, draws: Draws) -> Tensor:
        """Gives the mean of each term over the last epoch."""
        (runs, size), count = counted.shape, self._config.minibatches
        epoch: Callable[..., Tensor] = partial(
            _epoch, with_kernel(loss) if counted.is_cuda else loss
        )
        # Between ranks, each gradient has to be averaged before its step.
        if loss.fused and _ranks.size() == 1:
            epoch = loss.fused.epoch
        units = size if loss.history is None else loss.history.start.shape[1]
        for _ in range(self._config.epochs):
            order = draws.order(count * math.ceil(units / count)).view(runs, count, -1)
            if loss.history is not None:
                order = _rows_of_sequences(order, units, size)
            means = epoch(order, counted, adam, rate, self._each["max_grad_norm"])
        return means


def _epoch(
    loss: Loss | KernelLoss,
    order: Tensor,
    counted: Tensor,
    adam: Adam,
    rate: Tensor,
    most_norm: Tensor,
) -> Tensor:
    rows, weights, shares = _minibatches(order, counted)
    means = []
    for minibatch in zip(rows, weights, strict=True):
        means.append(loss.gradient(*minibatch, out=adam.gradient))
        adam.step(loss.network.flat, rate, most_norm)
    # A running sum has one order, however many runs lie beside it.
    return (torch.stack(means) * shares).cumsum(0)[-1]


def _rows_of_sequences(order: Tensor, sequences: int, size: int) -> Tensor:
    """A place past the last sequence becomes places past the last row."""
    firsts = torch.arange(0, size, sequences, device=order.device)[:, None]
    return (firsts + order.where(order < sequences, size)[:, :, None]).flatten(2)


def _minibatches(order: Tensor, counted: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A shuffle's rows as [count, runs, m], their weights, and each minibatch's share."""
    count, size = order.shape[1], counted.shape[1]
    # The places past the last row only make the minibatches equally long.
    order = order.transpose(0, 1).contiguous()
    rows = order.clamp(max=size - 1)
    flags = counted.expand(count, -1, -1).gather(2, rows) & (order < size)
    sizes = flags.sum(2, keepdim=True, dtype=torch.float32)
    return rows, flags / sizes.clamp(min=1), sizes / sizes.sum(0).clamp(min=1)


def _standardised(values: Tensor, counted: Tensor) -> Tensor:
    """By the sample of those that are counted, if there are two or more. The others are zero."""
    moments = Moments(len(values), 1, device=values.device)
    moments.add(values[..., None], counted)
    deviation = (moments.var * moments.count / (moments.count - 1)).sqrt().float()
    scaled = (values - moments.centre) / (deviation + 1e-8)
    return scaled.where(moments.count > 1, values).where(counted, 0.0)
