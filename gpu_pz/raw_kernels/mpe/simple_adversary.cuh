// simple_adversary: the good agents approach a goal without giving away which landmark it is.

#include "mpe_sight.cuh"

constexpr int ADVERSARY = 0;

void reset(World& w) { choose_goal_and_scatter(w); }

void benchmark_distances(World& w, Vec2 goal) {
  benchmark(w, ADVERSARY, 0, length_squared(goal - position(w, ADVERSARY)));
  for (int agent = NUM_ADVERSARIES; agent < NUM_AGENTS; ++agent) {
    for (int landmark = 0; landmark < NUM_LANDMARKS; ++landmark) {
      benchmark(w, agent, landmark, length_squared(offset(w, agent, NUM_AGENTS + landmark)));
    }
    benchmark(w, agent, NUM_LANDMARKS, length_squared(goal - position(w, agent)));
  }
}

bool step(World& w) {
  move_bodies(w);
  const Vec2 goal = landmark_position(w, w.goal);
  const float adversary_gap = length(goal - position(w, ADVERSARY));
  reward_everyone(w, adversary_gap - distance_to_nearest(w, goal, NUM_ADVERSARIES, NUM_AGENTS));
  w.reward[ADVERSARY] = -adversary_gap;
  if constexpr (BENCHMARK_DATA) benchmark_distances(w, goal);
  return false;
}

void observe(const World& w, int agent, Obs obs) {
  Report report{obs};
  if (agent != ADVERSARY) report.add(landmark_position(w, w.goal) - position(w, agent));
  Landmarks::add_offsets(w, agent, report);
  OtherAgents::add_offsets(w, agent, report);
}
