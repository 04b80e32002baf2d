// Fixed joints: two bodies keep the pose that they had when they were joined.

#pragma once

#include "contacts.cuh"

// A joint whose two bodies are one is free, as each is when an episode starts.
inline bool is_joined(const World& w, int joint) {
  assert(joint >= 0 && joint < JOINTS);
  return w.joint_bodies[joint][0] != w.joint_bodies[joint][1];
}

// One of the bodies may have hung from the other, so both wake.
inline void release(World& w, int joint) {
  if (!is_joined(w, joint)) return;
  for (const int body : w.joint_bodies[joint]) {
    if (body < MOVING_BODIES) w.body_still_for[body] = 0.0f;
  }
  w.joint_bodies[joint].fill(0);
}

inline void join(World& w, int joint, int first, int second) {
  assert(physics::is_body(first) && physics::is_body(second) && first != second);
  release(w, joint);
  const Quat back = conjugate(quat(w.body_orientation[first]));
  const Vec3 offset = vec3(w.body_position[second]) - vec3(w.body_position[first]);
  w.joint_bodies[joint] = {u8(first), u8(second)};
  assign(w.joint_offset[joint], rotate(back, offset));
  assign(w.joint_turn[joint], back * quat(w.body_orientation[second]));
}

namespace physics {

// Drift that is left alone, as a distance and as an angle.
constexpr float JOINT_SLACK = 0.002f;

inline bool are_joined(const World& w, int a, int b) {
  bool joined = false;
  for (int joint = 0; joint < JOINTS; ++joint) {
    const int first = w.joint_bodies[joint][0], second = w.joint_bodies[joint][1];
    joined |= (first == a && second == b) | (first == b && second == a);
  }
  return joined;
}

// The joint acts at b's centre. With the spins held equal, a push there turns both bodies as one,
// so that one visit solves the joint exactly, however long its arm.
GPZ_PHYSICS_STAGE void prepare_joint(const World& w, Link& link, float time) {
  const Pair pair = pair_of(w, link, TRUE_MOTION);
  Weld& weld = link.weld;
  const Vec3 arm = vec3(w.body_position[link.b]) - pair.a.position;
  Symmetric give = pair.a.inverse_inertia + pair.b.inverse_inertia;
  if (give.xx == 0.0f) give.xx = give.yy = give.zz;  // Neither can tilt, so any value would do.
  const Symmetric turn_mass = inverse(give);
  weld.arm = arm;
  weld.turn_mass = turn_mass;
  weld.slide_mass = inverse(matrix_of([&](Vec3 impulse) {
    const Vec3 spin_alone = pair.a.inverse_inertia * cross(arm, impulse);
    const Vec3 spin = pair.b.inverse_inertia * (turn_mass * spin_alone);
    return impulse * (pair.a.inverse_mass + pair.b.inverse_mass) + cross(spin, arm);
  }));
  // B goes along a chord of its circle. From a tangent, the nudge back would cost angular momentum.
  const Vec3 spin = vec3(w.body_spin[link.a]);
  weld.velocity = cross(spin, cross(spin, arm)) * (0.5f * time);
  weld.spin = weld.impulse = weld.turn_impulse = {};
}

inline Vec3 at_most(Vec3 v, float most) {
  const float size = length(v);
  return size > most ? v * (most / size) : v;
}

// Aims the nudge at the joint's drift, and says whether there is any.
inline bool aim_nudge(const World& w, Link& link, float time) {
  const int first = w.joint_bodies[link.joint][0], second = w.joint_bodies[link.joint][1];
  const Quat facing = quat(w.body_orientation[first]);
  const Vec3 offset = vec3(w.body_position[second]) - vec3(w.body_position[first]);
  // What would put the second right.
  const Vec3 shift = rotate(facing, vec3(w.joint_offset[link.joint])) - offset;
  const Quat q =
      facing * quat(w.joint_turn[link.joint]) * conjugate(quat(w.body_orientation[second]));
  const Vec3 angle = Vec3{q.x, q.y, q.z} * (q.w < 0.0f ? -2.0f : 2.0f);
  const bool b_is_second = link.b == second;
  const float rate = NUDGE_SHARE / time;
  link.weld.velocity =
      at_most(b_is_second ? shift : cross(angle, offset) - shift, LONGEST_NUDGE) * rate;
  link.weld.spin = at_most(b_is_second ? angle : -angle, LONGEST_NUDGE) * rate;
  return max(length_squared(shift), length_squared(angle)) > JOINT_SLACK * JOINT_SLACK;
}

// Gives the largest impulse.
inline float solve_joint(Pair& pair, Weld& weld) {
  const auto match_spins = [&] {
    const Vec3 impulse = weld.turn_mass * (pair.b.spin - pair.a.spin - weld.spin);
    pair.turn(impulse);
    return impulse;
  };
  const Vec3 turn = match_spins(), anchor = pair.a.position + weld.arm;
  const Vec3 impulse = weld.slide_mass * -(pair.velocity_at(anchor) + weld.velocity);
  pair.push(anchor, impulse);
  weld.impulse += impulse;
  weld.turn_impulse += turn + match_spins();
  return max(largest_part(impulse), largest_part(turn));
}

}  // namespace physics
