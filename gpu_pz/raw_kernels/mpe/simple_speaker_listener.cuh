// simple_speaker_listener: one agent knows the goal and can only speak; the other can only move.

#include "mpe_report.cuh"

constexpr int SPEAKER = 0, LISTENER = 1;

void reset(World& w) { choose_goal_and_scatter(w); }

bool step(World& w) {
  move_bodies(w);
  speak(w);
  const float reward = -length_squared(landmark_position(w, w.goal) - position(w, LISTENER));
  reward_everyone(w, reward);
  benchmark(w, SPEAKER, reward);
  benchmark(w, LISTENER, reward);
  return false;
}

void observe(const World& w, int agent, Obs obs) {
  Report report{obs};
  if (agent == SPEAKER) {
    report.add(primary(w.goal, 0.65f, 0.15f));
  } else {
    report.add(velocity(w, agent));
    report.add_every_landmark(w, agent);
    report.add_speech(w, SPEAKER);
  }
}
