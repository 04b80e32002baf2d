// What a body is, and what rules can do to one. Those below MOVING_BODIES can move.

#pragma once

#include "matrices.cuh"

static_assert(COOPERATIVE, "rigid_bodies.cuh needs cooperative=True in the Spec");

// A wedge is the half of a box in which its bottom meets its +y side, so it slopes up towards +y.
// A floor is the endless level plane through its position, and is static.
enum Shape { NO_SHAPE, BOX, WEDGE, FLOOR };

struct Body {
  Shape shape = BOX;
  Vec3 size = {1, 1, 1};
  // Of its centre of mass.
  Vec3 position = {};
  Quat orientation = {};
  float mass = 1.0f;
  float friction = 0.5f;
  float restitution = 0.0f;
  // It can turn only about z.
  bool upright = false;
  // Its inertia over that of a solid of its shape.
  float inertia_scale = 1.0f;
  // The rate, in a second, at which its velocity dies away.
  float damping = 0.0f;
};

// The CPU calls the long stages, which keeps its compile short. On the GPU
// a call would put the World in local memory.
#ifdef __CUDACC__
#define GPZ_PHYSICS_STAGE GPZ_NEVER_CALLED
#else
#define GPZ_PHYSICS_STAGE __attribute__((noinline, flatten)) inline
#endif

namespace physics {

// A body that has been still for this many seconds is asleep, and costs nothing until it is
// touched.
constexpr float TIME_TO_SLEEP = 0.2f;

inline bool can_move(const World& w, int body) {
  return body < MOVING_BODIES && w.body_shape[body] != NO_SHAPE && !w.body_locked[body];
}

inline bool is_awake(const World& w, int body) {
  return can_move(w, body) && w.body_still_for[body] < TIME_TO_SLEEP;
}

// In its own axes.
inline Symmetric inertia_of(const World& w, int body) {
  const auto inertia = w.body_inertia[body];
  return {inertia[0], inertia[1], inertia[2], inertia[3], 0.0f, 0.0f};
}

inline void set_mass(World& w, int body, const Body& given) {
  const bool is_wedge = given.shape == WEDGE;
  const Vec3 size = given.size;
  const float mass = given.mass * given.inertia_scale, spread = mass / (is_wedge ? 18.0f : 12.0f);
  const float x = size.x * size.x * mass / 12.0f, y = size.y * size.y * spread,
              z = size.z * size.z * spread;
  w.body_mass[body] = given.mass;
  w.body_inertia[body] = {y + z, x + z, x + y, is_wedge ? -0.5f * size.y * size.z * spread : 0.0f};
}

inline void stop(World& w, int body) {
  w.body_velocity[body].fill(0.0f);
  w.body_spin[body].fill(0.0f);
}

}  // namespace physics

// Puts a body at rest in a slot, in place of what was there.
inline void set_body(World& w, int body, const Body& given) {
  w.body_shape[body] = u8(given.shape);
  assign(w.body_size[body], given.size);
  assign(w.body_position[body], given.position);
  assign(w.body_orientation[body], normalised(given.orientation));
  w.body_friction[body] = given.friction;
  w.body_restitution[body] = given.restitution;
  if (body >= MOVING_BODIES) return;
  const Vec3 size = given.size;
  const bool can_be_simulated = given.shape != FLOOR && given.mass > 0.0f &&
                                given.inertia_scale > 0.0f &&
                                min(size.x, min(size.y, size.z)) > 0.0f;
  assert(can_be_simulated || given.shape == NO_SHAPE);  // A box or wedge, with a size and a mass.
  physics::set_mass(w, body, given);
  physics::stop(w, body);
  w.body_damping[body] = given.damping;
  w.body_upright[body] = given.upright;
  w.body_locked[body] = false;
  w.body_still_for[body] = 0.0f;
}

// A locked body stays where it is, as a static one does.
inline void lock_body(World& w, int body, bool locked) {
  physics::stop(w, body);
  w.body_locked[body] = locked;
  w.body_still_for[body] = 0.0f;
}

// For rules that have moved, replaced or removed a body on which others may be asleep.
inline void wake_bodies(World& w) { w.body_still_for.fill(0.0f); }
