// The life of a physics step.

#pragma once

#include "pairs.cuh"
#include "solver.cuh"

namespace physics {

// It is checked at each step, since Python may have written the fields.
inline bool has_bulk(const World& w, int body) {
  const Vec3 size = vec3(w.body_size[body]);
  const float least = min(min(size.x, size.y), min(size.z, w.body_inertia_scale[body]));
  return shape_in(w, body) != Shape::FLOOR && min(least, w.body_mass[body]) > 0.0f;
}

// Sleep leaves a body with no speed, so one that has any was given it by the rules.
inline void take_load(World& w, int body, Load load) {
  assert(has_bulk(w, body));  // A box or wedge, with a size and a mass.
  assign(w.physics_load[body][0], load.force);
  assign(w.physics_load[body][1], load.torque);
  const float urge = length_squared(load.force) + length_squared(load.torque) +
                     length_squared(vec3(w.body_velocity[body])) +
                     length_squared(vec3(w.body_spin[body]));
  assert(is_finite(urge));  // Its load and its speed.
  if (!is_awake(w, body) && urge > 0.0f) w.body_still_for[body] = 0.0f;
}

struct NoLoads {
  Load operator()(int) const { return {}; }
};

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
template <class LoadOn = physics::NoLoads>
void simulate(World& w, float seconds, int substeps, LoadOn load_on = {},
              Vec3 gravity = {0, 0, -9.8f}) {
  assert(seconds > 0.0f && substeps > 0);
  w.each(MOVING_BODIES, [&](int body) {
    if (physics::can_move(w, body)) physics::take_load(w, body, load_on(body));
  });
  physics::take_substeps(w, substeps, seconds / float(substeps), gravity);
}
