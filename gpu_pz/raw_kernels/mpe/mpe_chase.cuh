// What simple_tag and simple_world_comm share: slower adversaries chase faster prey.

#include "mpe_sight.cuh"

template <class W>
float prey_pace(const W& w) {
  if constexpr (CURRICULUM) return w.prey_pace;
  return 1.0f;
}

struct ChaseMotor {
  static float accel(const World& w, int agent) {
    return is_adversary(agent) ? w.adversary_accel : w.good_accel * prey_pace(w);
  }

  static Vec2 limited(const World& w, int agent, Vec2 velocity) {
    const float most =
        is_adversary(agent) ? w.adversary_max_speed : w.good_max_speed * prey_pace(w);
    return at_most(most, velocity);
  }
};

// Prey pay for leaving the screen, or they could simply run away.
float straying_penalty(float coordinate) {
  const float out = abs(coordinate);
  const float far_out = min(exp(2.0f * out - 2.0f), 10.0f);
  return out < 1.0f ? max((out - 0.9f) * 10.0f, 0.0f) : far_out;
}

// Each tag costs the prey `tag_reward`, and pays it to every adversary. True if all prey are
// caught.
bool score_chase(World& w, float tag_reward, float straying_weight) {
  float team_reward = 0.0f;
  int caught = 0;
  UNROLLED for (int prey = NUM_ADVERSARIES; prey < NUM_AGENTS; ++prey) {
    float tagged = 0.0f;
    UNROLLED for (int adversary = 0; adversary < NUM_ADVERSARIES; ++adversary) {
      tagged += touching(w, prey, adversary) ? tag_reward : 0.0f;
    }
    const Vec2 at = position(w, prey);
    const float strayed = straying_penalty(at.x) + straying_penalty(at.y);
    w.reward[prey] = 0.0f - tagged - straying_weight * strayed;
    team_reward += tagged;
    caught += tagged > 0.0f;
  }
  UNROLLED for (int adversary = 0; adversary < NUM_ADVERSARIES; ++adversary) {
    w.reward[adversary] = team_reward;
    int tags = 0;
    UNROLLED for (int prey = NUM_ADVERSARIES; prey < NUM_AGENTS; ++prey) {
      tags += touching(w, prey, adversary);
    }
    benchmark(w, adversary, tags);
  }
  return caught == NUM_AGENTS - NUM_ADVERSARIES;
}

// Only prey show their velocity, but any compact slot may come to hold one.
void add_prey_velocity(const World& w, int other, bool seen, Report& report) {
  const bool prey = !is_adversary(other);
  if (prey || OtherAgents::COMPACT) report.add(velocity(w, other), seen & prey);
}
