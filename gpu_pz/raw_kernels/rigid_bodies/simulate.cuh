// The life of a physics step.

#pragma once

#include "pairs.cuh"
#include "solver.cuh"

namespace physics {

// Sleep leaves a body with no speed, so one that has any was given it by the rules.
inline void take_load(World& w, int body, Load load) {
  assign(w.physics_load[body][0], load.force);
  assign(w.physics_load[body][1], load.torque);
  if (is_awake(w, body)) return;
  const float urge = length_squared(load.force) + length_squared(load.torque) +
                     length_squared(vec3(w.body_velocity[body])) +
                     length_squared(vec3(w.body_spin[body]));
  if (urge > 0.0f) w.body_still_for[body] = 0.0f;
}

GPZ_PHYSICS_STAGE void take_substeps(World& w, int substeps, float time, Vec3 gravity) {
  w.each(WORDS * WORD, [&](int body) { measure_at_rest(w, body); });
  NOT_UNROLLED for (int substep = 0; substep < substeps; ++substep) {
    find_links(w, time, gravity);
    w.once([&] { rank_links(w); });
    NOT_UNROLLED for (int motion = TRUE_MOTION; motion <= NUDGE; ++motion) {
      solve(w, Motion(motion), time);
    }
    w.each(MOVING_BODIES, [&](int body) {
      if (w.physics_round[body]) move(w, body, time);
    });
  }
}

}  // namespace physics

// Moves the bodies on. `load_on(body)` gives the Load that lasts the step. Call it outside
// `w.each`.
template <class LoadOn>
void simulate(World& w, float seconds, int substeps, LoadOn load_on, Vec3 gravity = {0, 0, -9.8f}) {
  assert(seconds > 0.0f && substeps > 0);
  w.each(MOVING_BODIES, [&](int body) {
    if (physics::can_move(w, body)) physics::take_load(w, body, load_on(body));
  });
  physics::take_substeps(w, substeps, seconds / float(substeps), gravity);
}
