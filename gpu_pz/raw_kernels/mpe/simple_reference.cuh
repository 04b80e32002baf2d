// simple_reference: each of two agents knows the landmark that the other must reach, and can speak.

#include "mpe_report.cuh"

constexpr int partner(int agent) { return 1 - agent; }

void reset(World& w) {
  for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    w.goal[partner(agent)] = w.integer(NUM_LANDMARKS);
  }
  scatter(w, 0, NUM_BODIES, 1.0f);
}

float gap(const World& w, int agent) {
  return length(landmark_position(w, w.goal[agent]) - position(w, agent));
}

bool step(World& w) {
  move_bodies(w);
  speak(w);
  const float gaps[] = {gap(w, 0), gap(w, 1)};
  const float shared = -0.5f * (gaps[0] + gaps[1]) * (1.0f - w.local_ratio);
  UNROLLED for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    w.reward[agent] = shared - gaps[partner(agent)] * w.local_ratio;
  }
  return false;
}

void observe(const World& w, int agent, Obs obs) {
  Report report{obs};
  report.add(velocity(w, agent));
  report.add_every_landmark(w, agent);
  report.add(primary(w.goal[partner(agent)], 0.75f, 0.25f));
  report.add_speech(w, partner(agent));
}
