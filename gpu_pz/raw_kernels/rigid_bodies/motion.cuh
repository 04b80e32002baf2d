// How one body moves: under its load, and under the impulses of its links.

#pragma once

#include "bodies.cuh"

// In the world's axes, and about the centre of mass.
struct Load {
  Vec3 force, torque;
};

namespace physics {

// A substep solves for two motions. The true one carries on. The nudge undoes overlaps and the
// drift of joints, and is then forgotten, so that it gives the bodies no speed.
enum Motion { TRUE_MOTION, NUDGE };

// Slower than this, at any corner, counts as still.
constexpr float STILL_SPEED = 0.02f;
// Radians a substep. The sums for a tumbling body hold up to about 1.
constexpr float MOST_TURN = 0.75f;

// A body as the solver sees it. One that cannot move is all zeros.
struct Mover {
  Vec3 position, velocity, spin;
  float inverse_mass;
  Symmetric inverse_inertia;

  Vec3 velocity_at(Vec3 point) const { return velocity + cross(spin, point - position); }

  void turn(Vec3 impulse) { spin += inverse_inertia * impulse; }

  void push(Vec3 point, Vec3 impulse) {
    velocity += impulse * inverse_mass;
    turn(cross(point - position, impulse));
  }

  // The speed that a point gains in a direction, from an impulse of 1 in that direction.
  float give(Vec3 point, Vec3 direction) const {
    const Vec3 lever = cross(point - position, direction);
    return inverse_mass + dot(lever, inverse_inertia * lever);
  }
};

inline Mover mover_of(const World& w, int body, Motion motion) {
  if (!can_move(w, body)) return {};
  const auto m = w.physics_inverse_mass[body];
  const auto now = w.physics_motion[motion][body];
  return {vec3(w.body_position[body]),
          vec3(now[0]),
          vec3(now[1]),
          m[0],
          {m[1], m[2], m[3], m[4], m[5], m[6]}};
}

inline void set_motion(World& w, int body, Motion motion, Vec3 velocity, Vec3 spin) {
  assign(w.physics_motion[motion][body][0], velocity);
  assign(w.physics_motion[motion][body][1], spin);
}

// At least as fast as any point of the body.
inline float top_speed(const World& w, int body, Vec3 velocity, Vec3 spin) {
  const float share = shape_in(w, body) == Shape::WEDGE ? 4.0f / 9 : 0.25f;
  const float radius_squared = length_squared(vec3(w.body_size[body])) * share;
  return length(velocity) + sqrt(length_squared(spin) * radius_squared);
}

inline Symmetric inverse_inertia_in_world(const World& w, int body) {
  const Axes axes = axes_of(quat(w.body_orientation[body]));
  const Symmetric inertia = inertia_of(w, body);
  if (!w.body_upright[body]) return in_world(axes, inverse(inertia));
  const Vec3 up{axes.x.z, axes.y.z, axes.z.z};
  return {0.0f, 0.0f, 1.0f / dot(up, inertia * up), 0.0f, 0.0f, 0.0f};
}

// Starts a body's substep, and says how far a point of it would go if nothing were in the way.
inline float accelerate(World& w, int body, float time, Vec3 gravity) {
  const float inverse_mass = 1.0f / w.body_mass[body];
  const Symmetric m = inverse_inertia_in_world(w, body);
  w.physics_inverse_mass[body] = {inverse_mass, m.xx, m.yy, m.zz, m.yz, m.xz, m.xy};
  const Vec3 force = vec3(w.physics_load[body][0]), torque = vec3(w.physics_load[body][1]);
  const float kept = 1.0f / (1.0f + w.body_damping[body] * time);
  const Vec3 velocity =
      vec3(w.body_velocity[body]) * kept + (gravity + force * inverse_mass) * time;
  Vec3 spin = vec3(w.body_spin[body]) + m * torque * time;
  if (w.body_upright[body]) spin.x = spin.y = 0.0f;
  set_motion(w, body, TRUE_MOTION, velocity, spin);
  set_motion(w, body, NUDGE, {}, {});
  return top_speed(w, body, velocity, spin) * time;
}

inline Quat turned(Quat q, Vec3 angle) {
  return normalised(Quat{1.0f, 0.5f * angle.x, 0.5f * angle.y, 0.5f * angle.z} * q);
}

// A body that is no cube wobbles as it spins. The implicit midpoint rule keeps both its angular
// momentum and its energy. This is its spin half way through the substep, in its own axes.
inline Vec3 midway_spin(Symmetric inertia, Vec3 spin, float time) {
  const Symmetric inverse_inertia = inverse(inertia);
  Vec3 midway = spin;
  NOT_UNROLLED for (int round = 0; round < 3; ++round) {
    midway = spin + inverse_inertia * cross(inertia * midway, midway) * (0.5f * time);
  }
  return midway;
}

inline bool can_wobble(const World& w, int body, Vec3 spin) {
  const Symmetric inertia = inertia_of(w, body);
  const bool is_even = inertia.xx == inertia.yy && inertia.yy == inertia.zz && inertia.yz == 0.0f;
  return !w.body_upright[body] && !is_even && length_squared(spin) > 1e-4f;
}

inline bool is_loaded(const World& w, int body) {
  const auto load = w.physics_load[body];
  return length_squared(vec3(load[0])) + length_squared(vec3(load[1])) > 0.0f;
}

// Ends a body's substep.
GPZ_PHYSICS_STAGE void move(World& w, int body, float time) {
  const Mover moving = mover_of(w, body, TRUE_MOTION), nudge = mover_of(w, body, NUDGE);
  Vec3 spin = moving.spin;
  const float turn_squared = length_squared(spin * time);
  if (turn_squared > MOST_TURN * MOST_TURN) spin *= MOST_TURN / sqrt(turn_squared);

  const Quat before = quat(w.body_orientation[body]);
  Quat after;
  if (can_wobble(w, body, spin)) {
    const Axes axes = axes_of(before);
    const Vec3 own = axes.to_body(spin), midway = midway_spin(inertia_of(w, body), own, time);
    after = turned(before, (axes.to_world(midway) + nudge.spin) * time);
    spin = rotate(after, midway * 2.0f - own);
  } else {
    after = turned(before, (spin + nudge.spin) * time);
  }
  const Vec3 travel = moving.velocity + nudge.velocity;
  assign(w.body_position[body], moving.position + travel * time);
  assign(w.body_orientation[body], after);
  assign(w.body_velocity[body], moving.velocity);
  assign(w.body_spin[body], spin);

  // A slow body that is loaded, or that nothing holds, may only be getting under way.
  const bool is_held = w.physics_is_linked[body] && !is_loaded(w, body);
  const bool is_still =
      top_speed(w, body, travel, spin + nudge.spin) <= (is_held ? STILL_SPEED : 0.0f);
  w.body_still_for[body] = is_still ? w.body_still_for[body] + time : 0.0f;
  if (w.body_still_for[body] >= TIME_TO_SLEEP) stop(w, body);
}

}  // namespace physics
