// What a body is, and what rules can do to one. Those below MOVING_BODIES can move.

#pragma once

#include "matrices.cuh"

static_assert(COOPERATIVE, "rigid_bodies.cuh needs cooperative=True in the Spec");

// A wedge is the half of a box in which its bottom meets its +y side, so it slopes up towards +y.
// A floor is the endless level plane through its position, and is static.
enum class Shape : u8 { NONE, BOX, WEDGE, FLOOR };

struct Body {
  Shape shape = Shape::BOX;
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

// The CPU calls the long stages, which keeps its compile short. On the GPU a call would put the
// World in local memory.
#ifdef __CUDACC__
#define GPZ_PHYSICS_STAGE GPZ_ALWAYS_INLINE
#else
#define GPZ_PHYSICS_STAGE __attribute__((noinline, flatten)) inline
#endif

namespace physics {

// A body that has been still for this many seconds is asleep, and costs nothing until it is
// touched.
constexpr float TIME_TO_SLEEP = 0.2f;

inline Shape shape_in(const World& w, int body) { return Shape(w.body_shape[body]); }

inline bool can_move(const World& w, int body) {
  return body < MOVING_BODIES && shape_in(w, body) != Shape::NONE && !w.body_locked[body];
}

inline bool is_awake(const World& w, int body) {
  return can_move(w, body) && w.body_still_for[body] < TIME_TO_SLEEP;
}

// In its own axes.
inline Symmetric inertia_of(const World& w, int body) {
  const bool is_wedge = shape_in(w, body) == Shape::WEDGE;
  const Vec3 size = vec3(w.body_size[body]);
  const float even = w.body_mass[body] * w.body_inertia_scale[body] * (1.0f / 12);
  const float sloping = is_wedge ? even * (2.0f / 3) : even;
  const float x = size.x * size.x * even, y = size.y * size.y * sloping,
              z = size.z * size.z * sloping;
  return {y + z, x + z, x + y, is_wedge ? -0.5f * size.y * size.z * sloping : 0.0f, 0.0f, 0.0f};
}

inline void stop(World& w, int body) {
  w.body_velocity[body].fill(0.0f);
  w.body_spin[body].fill(0.0f);
}

inline bool is_body(int body) { return body >= 0 && body < NUM_BODIES; }

inline bool is_finite(float x) { return abs(x) <= LARGEST_FLOAT; }

inline bool is_sound(const Body& b) {
  const Quat q = b.orientation;
  const float all = length_squared(b.size) + length_squared(b.position) + q.w + q.x + q.y + q.z +
                    b.mass + b.friction + b.restitution + b.inertia_scale + b.damping;
  const float least = min(min(min(b.size.x, b.size.y), min(b.size.z, b.mass)),
                          min(min(b.friction, b.restitution), min(b.inertia_scale, b.damping)));
  return is_finite(all) && least >= 0.0f && b.restitution <= 1.0f && b.shape <= Shape::FLOOR;
}

}  // namespace physics

// Puts a body at rest in a slot, in place of what was there.
inline void set_body(World& w, int body, const Body& given) {
  assert(physics::is_body(body));    // From 0 to NUM_BODIES - 1.
  assert(physics::is_sound(given));  // Finite, not negative, and restitution at most 1.
  w.body_shape[body] = u8(given.shape);
  assign(w.body_size[body], given.size);
  assign(w.body_position[body], given.position);
  assign(w.body_orientation[body], normalised(given.orientation));
  w.body_friction[body] = given.friction;
  w.body_restitution[body] = given.restitution;
  if (body >= MOVING_BODIES) return;
  physics::stop(w, body);
  w.body_mass[body] = given.mass;
  w.body_inertia_scale[body] = given.inertia_scale;
  w.body_damping[body] = given.damping;
  w.body_upright[body] = given.upright;
  w.body_locked[body] = false;
  w.body_still_for[body] = 0.0f;
}

inline Shape shape_of(const World& w, int body) {
  assert(physics::is_body(body));  // From 0 to NUM_BODIES - 1.
  return physics::shape_in(w, body);
}

// A locked body stays where it is, as a static one does.
inline void lock_body(World& w, int body, bool locked) {
  assert(body >= 0 && body < MOVING_BODIES);
  physics::stop(w, body);
  w.body_locked[body] = locked;
  w.body_still_for[body] = 0.0f;
}

// For rules that have moved, replaced or removed a body on which others may be asleep.
inline void wake_bodies(World& w) { w.body_still_for.fill(0.0f); }
