// simple: one agent goes to one landmark.

#include "mpe_report.cuh"

constexpr int AGENT = 0, LANDMARK = 1;

void reset(World& w) { scatter(w, 0, NUM_BODIES, 1.0f); }

bool step(World& w) {
  move_bodies(w);
  w.reward[AGENT] = -length_squared(offset(w, AGENT, LANDMARK));
  return false;
}

void observe(const World& w, int agent, Obs obs) {
  Report report{obs};
  report.add(velocity(w, agent));
  report.add_every_landmark(w, agent);
}
