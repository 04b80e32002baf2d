// SMAX: two small armies fight on an open map. A step is several ticks under the same orders.
//
// The agents are the first NUM_AGENTS units, and a script commands the rest. smax_discrete.cuh and
// smax_continuous.cuh each complete these rules with a way to turn an action into an order.

#include "smax_units.cuh"
#include "smax_starts.cuh"
#include "smax_enemy.cuh"
#include "smax_observation.cuh"

void follow_action(World& w, int unit);

float radius(const World& w, int unit) { return w.unit_type_radiuses[w.unit_type[unit]]; }

// Takes a unit from `moved` to its position, out of half of each overlap with a living unit.
void settle(World& w, int unit) {
  const Vec2 here = vec2(w.moved[unit]);
  Vec2 push = {};
  if (lives(w, unit)) {
    const float own_radius = radius(w, unit);
    for (int other = 0; other < NUM_UNITS; ++other) {
      const Vec2 away = here - vec2(w.moved[other]);
      const float contact = own_radius + radius(w, other);
      if ((length_squared(away) < contact * contact) & (other != unit) & lives(w, other)) {
        push = push + away * max(contact / (length(away) + 1e-6f) - 1.0f, 0.0f);
      }
    }
  }
  assign(w.position[unit], here + push * 0.5f);
}

void reset(World& w) {
  w.once([&] {
    choose_types(w);
    place_units(w);
  });
  w.each(NUM_UNITS, [&](int unit) {
    settle(w, unit);
    if (!is_ally(unit)) choose_destination(w, unit - NUM_ALLIES);
  });
}

void walk(World& w, int unit) {
  const float speed = w.unit_type_velocities[w.unit_type[unit]];
  const Vec2 here = position(w, unit),
             next = here + vec2(w.heading[unit]) * speed * w.time_per_step;
  const Vec2 on_map = {clamp(next.x, 0.0f, w.map_width), clamp(next.y, 0.0f, w.map_height)};
  assign(w.moved[unit], lives(w, unit) ? on_map : here);
}

void work_weapon(World& w, int unit) {
  const bool ready = (w.attack[unit] >= FIRST_ATTACK) & (w.cooldown[unit] <= 0.0f);
  w.fired[unit] = ready && can_reach(w, unit, target_of(unit, w.attack[unit]));
  if (w.fired[unit]) {
    const float jitter = w.uniform(w.cooldown_jitter[0], w.cooldown_jitter[1]) * w.time_per_step;
    w.cooldown[unit] = w.unit_type_weapon_cooldowns[w.unit_type[unit]] + jitter;
  } else {
    w.cooldown[unit] -= w.time_per_step;
  }
}

// Every shot of a tick lands, even that of a unit which dies in it.
void deal_damage(World& w) {
  for (int unit = 0; unit < NUM_UNITS; ++unit) {
    if (w.fired[unit]) {
      float& health = w.health[target_of(unit, w.attack[unit])];
      health = max(health - w.unit_type_attacks[w.unit_type[unit]], 0.0f);
    }
    const Vec2 at = vec2(w.moved[unit]);
    const bool at_wall = (min(at.x, at.y) <= 0.0f) | (at.x >= w.map_width) | (at.y >= w.map_height);
    w.health[unit] = at_wall & w.walls_cause_death ? 0.0f : w.health[unit];
  }
}

void tick(World& w) {
  w.each(NUM_UNITS, [&](int unit) {
    walk(w, unit);
    work_weapon(w, unit);
  });
  w.once([&] { deal_damage(w); });
  w.each(NUM_UNITS, [&](int unit) { settle(w, unit); });
}

// From 1 for a side that is unhurt to 0 for one that is dead.
float strength(const World& w, int first, int count) {
  float total = 0.0f;
  for (int unit = first; unit < first + count; ++unit) total += health_share(w, unit);
  return total / float(count);
}

bool step(World& w) {
  const float allies_before = strength(w, 0, NUM_ALLIES);
  const float enemies_before = strength(w, NUM_ALLIES, NUM_ENEMIES);
  w.each(NUM_AGENTS, [&](int unit) {
    lives(w, unit) ? follow_action(w, unit) : give_discrete_order(w, unit, STOP);
  });
  w.each(NUM_UNITS - NUM_AGENTS, [&](int enemy) {
    give_discrete_order(w, NUM_ALLIES + enemy, scripted_action(w, NUM_ALLIES + enemy));
  });
  for (int i = 0; i < w.world_steps_per_env_step; ++i) tick(w);

  const float allies = strength(w, 0, NUM_ALLIES), enemies = strength(w, NUM_ALLIES, NUM_ENEMIES);
  // 1 if the allies have won and -1 if they have lost. If both sides die, it is a draw.
  const int victory = (enemies == 0.0f) - (allies == 0.0f);
  w.each(NUM_AGENTS, [&](int unit) {
    const int outcome = is_ally(unit) ? victory : -victory;
    const float harm_done = is_ally(unit) ? enemies_before - enemies : allies_before - allies;
    w.won_battle[unit] = outcome > 0;
    w.reward[unit] = w.use_self_play_reward ? w.won_battle_bonus * float(outcome)
                                            : harm_done + w.won_battle_bonus * float(outcome > 0);
  });
  return allies == 0.0f || enemies == 0.0f;
}

// The dead go on earning their team's reward, so they stay in the episode.
bool acting(const World& w, int unit) { return lives(w, unit); }
