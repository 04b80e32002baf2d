// simple_push: an adversary, which is not told the goal, shoves an agent away from it.

#include "mpe_sight.cuh"

constexpr int ADVERSARY = 0, AGENT = 1;

void reset(World& w) { choose_goal_and_scatter(w); }

bool step(World& w) {
  move_bodies(w);
  const Vec2 goal = landmark_position(w, w.goal);
  const float gap = length(goal - position(w, AGENT));
  w.reward[ADVERSARY] = gap - length(goal - position(w, ADVERSARY));
  w.reward[AGENT] = -gap;
  return false;
}

// The landmarks are green and blue, and the agent is a paler shade of its goal.
void observe(const World& w, int agent, Obs obs) {
  Report report{obs};
  report.add(velocity(w, agent));
  if (agent == AGENT) {
    report.add(landmark_position(w, w.goal) - position(w, agent));
    report.add(primary(1 + w.goal, 0.75f, 0.25f));
  }
  Report offsets = report.reserve(2 * Landmarks::SLOTS);
  Landmarks::each_slot(w, agent, offsets, [&](int body, bool seen) {
    offsets.add(offset(w, agent, body), seen);
    if (agent == AGENT) report.add(primary(1 + body - NUM_AGENTS, 0.9f, 0.1f), seen);
  });
  OtherAgents::add_offsets(w, agent, report);
}
