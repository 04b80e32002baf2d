// simple_world_comm: a chase with food, and forests to hide in. The adversaries' leader sees into
// the forests and speaks. The landmarks are the obstacles, then the food, then the forests.

#include "mpe_chase.cuh"

constexpr int LEADER = 0;
constexpr int FIRST_FOOD = NUM_SOLID, FIRST_FOREST = NUM_BODIES - NUM_FORESTS;
constexpr float TAG_REWARD = 5.0f, FOOD_REWARD = 2.0f, STRAYING_WEIGHT = 2.0f;
constexpr float PREY_ATTRACTION = 0.1f, FOOD_ATTRACTION = 0.05f;

void reset(World& w) {
  scatter(w, 0, NUM_AGENTS, 1.0f);
  scatter(w, NUM_AGENTS, NUM_BODIES, 0.9f);
  // The original places these twice, and the same seed must give the same episode.
  scatter(w, FIRST_FOOD, NUM_BODIES, 0.9f);
}

void feed(World& w, int prey) {
  UNROLLED for (int food = FIRST_FOOD; food < FIRST_FOREST; ++food) {
    w.reward[prey] += distance(w, prey, food) < radius(prey) + FOOD_RADIUS ? FOOD_REWARD : 0.0f;
  }
  const float hunger = distance_to_nearest(w, position(w, prey), FIRST_FOOD, FIRST_FOREST);
  w.reward[prey] -= FOOD_ATTRACTION * hunger;
}

bool step(World& w) {
  move_bodies<ChaseMotor>(w);
  speak(w);
  score_chase(w, TAG_REWARD, STRAYING_WEIGHT);
  UNROLLED for (int adversary = 0; adversary < NUM_ADVERSARIES; ++adversary) {
    const float gap = distance_to_nearest(w, position(w, adversary), NUM_ADVERSARIES, NUM_AGENTS);
    w.reward[adversary] -= PREY_ATTRACTION * gap;
  }
  UNROLLED for (int prey = NUM_ADVERSARIES; prey < NUM_AGENTS; ++prey) feed(w, prey);
  return false;
}

void prepare(World& w) {
  UNROLLED for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    UNROLLED for (int forest = 0; forest < NUM_FORESTS; ++forest) {
      const float from_middle = distance(w, agent, FIRST_FOREST + forest);
      w.in_forest[agent][forest] = from_middle < radius(agent) + FOREST_RADIUS;
    }
  }
}

// Two agents see each other if they share a forest, or if both are in the open.
bool hidden_from(const World& w, int agent, int other) {
  int shared = 0, any = 0;
  UNROLLED for (int forest = 0; forest < NUM_FORESTS; ++forest) {
    shared |= w.in_forest[agent][forest] & w.in_forest[other][forest];
    any |= w.in_forest[agent][forest] | w.in_forest[other][forest];
  }
  return (agent != LEADER) & (any != shared);
}

Color landmark_color(int body) {
  if (body < FIRST_FOOD) return {0.25f, 0.25f, 0.25f};
  return body < FIRST_FOREST ? Color{0.15f, 0.15f, 0.65f} : Color{0.6f, 0.9f, 0.6f};
}

// A compact slot does not tell what fills it, so a colour or a role is added for each.
void add_landmarks(const World& w, int agent, Report& report) {
  Report offsets = report.reserve(2 * Landmarks::SLOTS);
  Landmarks::each_slot(w, agent, offsets, [&](int body, bool seen) {
    offsets.add(offset(w, agent, body), seen);
    if (Landmarks::COMPACT) report.add(landmark_color(body), seen);
  });
}

void add_role(int other, bool seen, Report& report) {
  report.add(1.0f, seen & !is_adversary(other));
  report.add(1.0f, seen & is_adversary(other) & (other != LEADER));
  report.add(1.0f, seen & (other == LEADER));
}

void add_forests(const World& w, int agent, Report& report) {
  UNROLLED for (int forest = 0; forest < NUM_FORESTS; ++forest) {
    report.add(w.in_forest[agent][forest] ? 1.0f : -1.0f);
  }
}

void observe(const World& w, int agent, Obs obs) {
  Report report{obs};
  report.add_motion(w, agent);
  add_landmarks(w, agent, report);
  Report offsets = report.reserve(2 * OtherAgents::SLOTS);
  Report roles = report.reserve(OtherAgents::COMPACT ? 3 * OtherAgents::SLOTS : 0);
  if (!is_adversary(agent)) add_forests(w, agent, report);
  const auto show = [&](int other, bool seen) {
    offsets.add(offset(w, agent, other), seen);
    if (OtherAgents::COMPACT) add_role(other, seen, roles);
    add_prey_velocity(w, other, seen, report);
  };
  const auto hidden = [&](int other) { return hidden_from(w, agent, other); };
  OtherAgents::each_slot(w, agent, offsets, show, hidden);
  if (is_adversary(agent)) {
    add_forests(w, agent, report);
    report.add_speech(w, LEADER);
  }
}
