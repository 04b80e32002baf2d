// simple_tag: slower adversaries chase faster prey around obstacles. Adversaries come first.

#include "mpe_physics.cuh"

constexpr float TAG_REWARD = 10.0f;

constexpr bool is_adversary(int body) { return body < NUM_ADVERSARIES; }

struct Bodies {
  static float radius(int body) {
    return is_adversary(body)  ? ADVERSARY_RADIUS
           : body < NUM_AGENTS ? PREY_RADIUS
                               : OBSTACLE_RADIUS;
  }

  static bool collides(int) { return true; }

  static Vec2 thrust(const World& w, int agent) {
    return steering(w.action[agent]) * (is_adversary(agent) ? w.adversary_accel : w.good_accel);
  }

  static float max_speed(const World& w, int agent) {
    return is_adversary(agent) ? w.adversary_max_speed : w.good_max_speed;
  }
};

void reset(World& w) {
  for (int body = 0; body < NUM_BODIES; ++body) scatter(w, body, body < NUM_AGENTS ? 1.0f : 0.9f);
}

// Prey pay for leaving the screen, or they could simply run away.
float straying_penalty(float coordinate) {
  const float out = abs(coordinate);
  const float far_out = min(exp(2.0f * out - 2.0f), 10.0f);
  return out < 1.0f ? max((out - 0.9f) * 10.0f, 0.0f) : far_out;
}

bool step(World& w) {
  move_bodies<Bodies>(w);

  float team_reward = 0.0f;
  UNROLLED for (int prey = NUM_ADVERSARIES; prey < NUM_AGENTS; ++prey) {
    float tagged = 0.0f;
    UNROLLED for (int adversary = 0; adversary < NUM_ADVERSARIES; ++adversary) {
      tagged += touching<Bodies>(w, prey, adversary) ? TAG_REWARD : 0.0f;
    }
    const Vec2 at = position(w, prey);
    w.reward[prey] = 0.0f - tagged - straying_penalty(at.x) - straying_penalty(at.y);
    team_reward += tagged;
  }
  UNROLLED for (int a = 0; a < NUM_ADVERSARIES; ++a) w.reward[a] = team_reward;
  return false;
}

void observe(const World& w, int agent, Obs obs) {
  const Vec2 me = position(w, agent);
  Report report{obs};
  report.add(velocity(w, agent));
  report.add(me);
  UNROLLED for (int body = NUM_AGENTS; body < NUM_BODIES; ++body) report.add(position(w, body) - me);
  UNROLLED for (int other = 0; other < NUM_AGENTS; ++other) {
    if (other != agent) report.add(position(w, other) - me);
  }
  UNROLLED for (int prey = NUM_ADVERSARIES; prey < NUM_AGENTS; ++prey) {
    if (prey != agent) report.add(velocity(w, prey));
  }
}
