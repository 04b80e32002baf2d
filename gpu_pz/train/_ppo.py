"""PPO's update, for one actor and its critic."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from gpu_pz import Env
from gpu_pz.train import _ranks
from gpu_pz.train._advantages import lambda_returns
from gpu_pz.train._config import Config
from gpu_pz.train._heads import describe
from gpu_pz.train._networks import Actor, Critic, Network
from gpu_pz.train._player import Seat
from gpu_pz.train._rollout import Rollout

# Enough rows from each rollout to follow the inputs' mean and spread.
_ROWS_FOR_MOMENTS = 2048

# Takes a minibatch's rows, and gives named terms for each. The one named "loss" is minimised.
Loss = Callable[[Tensor], dict[str, Tensor]]


class Learner:
    """Trains the actor that some teams share."""

    def __init__(
        self, teams: Sequence[str], env: Env, config: Config, generator: torch.Generator
    ) -> None:
        self.name, self._config = "+".join(teams), config
        agents = [agent for team in teams for agent in env.teams[team]]
        shapes = {team: env.observation_space(env.teams[team][0]).shape for team in teams}
        actions = [env.action_space(env.teams[team][0]) for team in teams]
        if any(space != actions[0] for space in actions):
            raise ValueError(
                f"The teams {', '.join(teams)} cannot share a policy, since their actions differ: "
                f"{actions}. Use policies='team'."
            )
        inputs = max(map(math.prod, shapes.values()))
        self._central = config.critic == "central"
        self.actor = Actor(inputs, config.hidden, describe(actions[0]))
        self.critic = (
            Critic(env._schema.global_state.size, config.hidden, len(env.agents))
            if self._central
            else Critic(inputs, config.hidden, 1)
        )
        self.actor.network.randomise(generator, last_gain=0.01)
        self.critic.network.randomise(generator, last_gain=0.1)
        self._optimisers = {
            model: torch.optim.Adam(model.to(env.device).parameters(), eps=1e-5, fused=True)
            for model in (self.actor, self.critic)
        }
        self._members = torch.tensor([agent in agents for agent in env.agents], device=env.device)
        self.seats = {team: Seat(self.actor, env.teams[team], shapes[team]) for team in teams}

    def update(
        self, rollout: Rollout, remaining: float, generator: torch.Generator
    ) -> dict[str, Tensor]:
        """The learning rate and the entropy bonus fall with the share of the run `remaining`."""
        config, before = self._config, rollout.before
        for optimiser in self._optimisers.values():
            optimiser.param_groups[0]["lr"] = config.learning_rate * remaining

        # The actor learns from decisions. The critic also has to value agents who are waiting.
        observations = _rows(before.obs, 3)[:, : self.actor.network.inputs]
        decisions = _where(before.acting & self._members)
        states = self._critic_inputs(before.obs, before.global_state)
        alive = self._as_critic_outputs(before.alive & self._members)
        lived = _where(alive.any(1))
        _follow(self.actor.network, observations, decisions, generator)
        _follow(self.critic.network, states, lived, generator)

        values, returns = self.values_and_returns(rollout)
        advantages = _standardised((returns - values).flatten(), decisions)
        targets = self._as_critic_outputs(returns)
        self.critic.returns.add(targets[alive].unsqueeze(1))
        targets = (targets - self.critic.returns.mean) / self.critic.returns.std

        masks = None if before.action_mask is None else _rows(before.action_mask, 3)
        actions = _rows(rollout.actions, 3)[:, : self.actor.head.columns]
        old_log_probs = rollout.log_probs.flatten()

        def actor_loss(rows: Tensor) -> dict[str, Tensor]:
            mask = None if masks is None else masks.index_select(0, rows)
            outputs = self.actor(observations.index_select(0, rows), mask)
            log_prob, entropy = self.actor.head.log_prob_and_entropy(outputs, actions[rows])
            log_ratio, advantage = log_prob - old_log_probs[rows], advantages[rows]
            ratio = log_ratio.exp()
            clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
            gain = torch.min(ratio * advantage, clipped * advantage)
            loss = -gain - config.entropy_bonus * remaining * entropy
            return {"loss": loss, "entropy": entropy, "kl": ratio - 1 - log_ratio}

        def critic_loss(rows: Tensor) -> dict[str, Tensor]:
            errors = self.critic.network(states.index_select(0, rows)) - targets[rows]
            return {"loss": (errors * alive[rows]).square().mean(1)}

        actor = self._fit(self.actor, actor_loss, decisions, generator)
        critic = self._fit(self.critic, critic_loss, lived, generator)
        return {"policy_loss": actor.pop("loss"), "value_loss": critic["loss"], **actor}

    @torch.no_grad()
    def values_and_returns(self, rollout: Rollout) -> tuple[Tensor, Tensor]:
        """Each is [T, N, A], and means something only for this learner's agents while alive."""
        buffer, after = rollout.buffer, rollout.after
        values = self._values(buffer.obs, buffer.global_state, buffer.alive)
        # After a time limit the next observation is of a new episode, so value the final one.
        out_of_time = after.truncated & ~after.terminated
        final_values = self._values(after.final_obs, after.final_global_state, out_of_time)
        return values[:-1], lambda_returns(
            reward=after.reward,
            next_value=torch.where(out_of_time, final_values, values[1:]),
            acts_next=after.acting,
            terminated=after.terminated,
            truncated=after.truncated,
            gamma=self._config.gamma,
            gae_lambda=self._config.gae_lambda,
        )

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts()]

    def restore(self, state: Sequence[dict[str, Any]]) -> None:
        for part, saved in zip(self._parts(), state, strict=True):
            part.load_state_dict(saved)

    def _parts(self) -> list[nn.Module | torch.optim.Optimizer]:
        return [self.actor, self.critic, *self._optimisers.values()]

    def _critic_inputs(self, obs: Tensor, global_state: Tensor) -> Tensor:
        """A central critic has a row for each env, and an independent one for each agent."""
        if self._central:
            return _rows(global_state, 2)
        return _rows(obs, 3)[:, : self.critic.network.inputs]

    def _as_critic_outputs(self, per_agent: Tensor) -> Tensor:
        return _rows(per_agent, 2 if self._central else 3)

    def _values(self, obs: Tensor, global_state: Tensor, wanted: Tensor) -> Tensor:
        inputs = self._critic_inputs(obs, global_state)
        needed = self._as_critic_outputs(wanted & self._members)
        values = torch.zeros(needed.shape, device=needed.device)
        for rows in _where(needed.any(1)).chunk(self._config.minibatches):
            values[rows] = self.critic(inputs.index_select(0, rows))
        return values.view(wanted.shape)

    def _fit(
        self, model: Actor | Critic, loss: Loss, rows: Tensor, generator: torch.Generator
    ) -> dict[str, Tensor]:
        """Returns the mean of each term over the last epoch."""
        config, optimiser = self._config, self._optimisers[model]
        for _ in range(config.epochs):
            shuffled = rows[torch.randperm(len(rows), generator=generator, device=rows.device)]
            sums = []
            # Every rank takes the same number of steps, even one that has no rows.
            for minibatch in shuffled.tensor_split(config.minibatches):
                terms = loss(minibatch)
                optimiser.zero_grad()
                (terms["loss"].sum() / max(len(minibatch), 1)).backward()
                _ranks.average_gradients(model)
                nn.utils.clip_grad_norm_(model.parameters(), config.max_grad_norm, foreach=True)
                optimiser.step()
                sums.append(torch.stack([term.detach() for term in terms.values()]).sum(1))
        return dict(zip(terms, torch.stack(sums).sum(0) / max(len(rows), 1), strict=True))


def _rows(array: Tensor, leading_axes: int) -> Tensor:
    return array.view(math.prod(array.shape[:leading_axes]), -1)


def _where(flags: Tensor) -> Tensor:
    return flags.flatten().nonzero().squeeze(1)


def _follow(network: Network, inputs: Tensor, rows: Tensor, generator: torch.Generator) -> None:
    order = torch.randperm(len(rows), generator=generator, device=rows.device)
    network.moments.add(inputs.index_select(0, rows[order[:_ROWS_FOR_MOMENTS]]))


def _standardised(values: Tensor, rows: Tensor) -> Tensor:
    if len(rows) < 2:
        return values
    std, mean = torch.std_mean(values[rows])
    return (values - mean) / (std + 1e-8)
