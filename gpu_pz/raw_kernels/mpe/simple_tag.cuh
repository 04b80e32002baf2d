// simple_tag: slower adversaries chase faster prey around obstacles.

#include "mpe_chase.cuh"

constexpr float TAG_REWARD = 10.0f;
constexpr float STRAYING_WEIGHT = 1.0f;

template <class W>
void begin_curriculum_stage(W& w) {
  if constexpr (CURRICULUM) w.prey_pace = 0.5f + 0.25f * float(w.curriculum_stage);
}

void reset(World& w) {
  scatter(w, 0, NUM_AGENTS, 1.0f);
  scatter(w, NUM_AGENTS, NUM_BODIES, 0.9f);
  begin_curriculum_stage(w);
}

bool step(World& w) {
  move_bodies<ChaseMotor>(w);
  const bool all_caught = score_chase(w, TAG_REWARD, STRAYING_WEIGHT);
  return TERMINATE_ON_SUCCESS && all_caught;
}

void observe(const World& w, int agent, Obs obs) {
  Report report{obs};
  report.add_motion(w, agent);
  Landmarks::add_offsets(w, agent, report);
  Report offsets = report.reserve(2 * OtherAgents::SLOTS);
  OtherAgents::each_slot(w, agent, offsets, [&](int other, bool seen) {
    offsets.add(offset(w, agent, other), seen);
    add_prey_velocity(w, other, seen, report);
  });
}
