// simple_spread: the agents cover as many landmarks, without bumping into each other.

#include "mpe_sight.cuh"

constexpr float COVERED_WITHIN = 0.1f;

void reset(World& w) { scatter(w, 0, NUM_BODIES, 1.0f); }

template <class W>
float collision_cost(const W& w) {
  if constexpr (CURRICULUM) return w.curriculum_stage > 0 ? 1.0f : 0.0f;
  return 1.0f;
}

float count_collisions(const World& w, int agent) {
  float collisions = 0.0f;
  UNROLLED for (int other = 0; other < NUM_AGENTS; ++other) {
    if (other == agent && !RULES_OF_2022) continue;
    // In one order, so that the compiler measures each pair once.
    collisions += touching(w, min(agent, other), max(agent, other)) ? 1.0f : 0.0f;
  }
  return collisions;
}

bool step(World& w) {
  move_bodies(w);

  float total_gap = 0.0f;
  int covered = 0;
  UNROLLED for (int landmark = NUM_AGENTS; landmark < NUM_BODIES; ++landmark) {
    const float gap = distance_to_nearest(w, position(w, landmark), 0, NUM_AGENTS);
    total_gap += gap;
    covered += gap < COVERED_WITHIN;
  }

  const float local_ratio = w.local_ratio, cost = collision_cost(w);
  UNROLLED for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    const float collisions = count_collisions(w, agent);
    w.reward[agent] = -total_gap * (1.0f - local_ratio) - collisions * cost * local_ratio;
    benchmark(w, agent, 0, -total_gap - collisions);
    benchmark(w, agent, 1, collisions);
    benchmark(w, agent, 2, total_gap);
    benchmark(w, agent, 3, float(covered));
  }
  return TERMINATE_ON_SUCCESS && covered == NUM_LANDMARKS;
}

// The rest is room for the others' speech. They are silent, so it stays zero.
void observe(const World& w, int agent, Obs obs) {
  Report report{obs};
  report.add_motion(w, agent);
  Landmarks::add_offsets(w, agent, report);
  OtherAgents::add_offsets(w, agent, report);
}
