// Each agent observes the indices of its nearest members, and then of the nearest one in reach.

#include "neighbours.cuh"

constexpr int K = OBS_SIZE - 1;

void reset(World&) {}
bool step(World&) { return false; }

void prepare(World& w) {
  const auto where = [&](int i) { return vec2(w.point[i]); };
  const auto is_member = [&](int i) { return w.member[i]; };
  const auto many = neighbour_grid<NUM_AGENTS, K>(w, w.grid, w.extent, where, is_member);
  w.each(NUM_AGENTS, [&](int i) {
    const auto nearest = many.nearest(where(i), i);
    for (int rank = 0; rank < K; ++rank) w.found[i][rank] = nearest[rank];
  });
  const auto one = neighbour_grid<NUM_AGENTS, 1>(w, w.grid, w.extent, where, is_member);
  w.each(NUM_AGENTS, [&](int i) { w.found[i][K] = one.nearest(where(i), i, w.reach)[0]; });
}

void observe(const World& w, int agent, Obs obs) {
  for (int i = 0; i < OBS_SIZE; ++i) obs[i] = w.found[agent][i];
}
