// What a contact does: its points push, and it resists sliding and twisting by Coulomb's law.
//
// A point that has not yet touched lets its gap close and no more, so a body in flight does not
// pass through a thin one.

#pragma once

#include "links.cuh"
#include "motion.cuh"

namespace physics {

// An overlap that is left alone, so that a body at rest keeps its contacts.
constexpr float SLACK = 0.002f;
// The share of an overlap that one substep undoes, and the most.
constexpr float NUDGE_SHARE = 0.8f, LONGEST_NUDGE = 0.2f;
// A slower approach does not bounce.
constexpr float BOUNCING_SPEED = 0.2f;
// Points whose gaps exceed the least by this much bear no weight yet.
constexpr float BEARING_GAP = 0.01f;

struct Pair {
  Mover a, b;
  bool both_move;

  // Of a, as seen from b.
  Vec3 velocity_at(Vec3 point) const {
    return both_move ? a.velocity_at(point) - b.velocity_at(point) : a.velocity_at(point);
  }

  float give(Vec3 point, Vec3 direction) const {
    return a.give(point, direction) + (both_move ? b.give(point, direction) : 0.0f);
  }

  void push(Vec3 point, Vec3 impulse) {
    a.push(point, impulse);
    if (both_move) b.push(point, -impulse);
  }

  void turn(Vec3 impulse) {
    a.turn(impulse);
    if (both_move) b.turn(-impulse);
  }
};

inline Pair pair_of(const World& w, const Link& link, Motion motion) {
  return {mover_of(w, link.a, motion), mover_of(w, link.b, motion), can_move(w, link.b)};
}

inline Vec3 any_tangent(Vec3 n) {
  return normalised(abs(n.z) > 0.7f ? Vec3{0.0f, -n.z, n.y} : Vec3{-n.y, n.x, 0.0f});
}

inline Vec3 centre_of(const Link& link) {
  const ContactPoint* points = link.contact.points;
  if (link.points == 1) return points[0].at;
  float least = points[0].gap, total = 0.0f;
  for (int k = 1; k < link.points; ++k) least = min(least, points[k].gap);
  Vec3 sum{};
  for (int k = 0; k < link.points; ++k) {
    const float weight = max(BEARING_GAP + (least - points[k].gap), 0.0f);
    sum += (points[k].at - points[0].at) * weight;
    total += weight;
  }
  return points[0].at + sum * (1.0f / total);
}

// Before the substep's loads and gravity.
inline Vec3 earlier_velocity(const World& w, int body, Vec3 point) {
  if (!can_move(w, body)) return {};
  return vec3(w.body_velocity[body]) +
         cross(vec3(w.body_spin[body]), point - vec3(w.body_position[body]));
}

// The bounce is of the speed that the bodies brought with them, and the loads act after it. A body
// that is pressed against another then does not chatter, and one that falls gains no height.
inline float least_speed(const World& w, const Link& link, const ContactPoint& point, float speed,
                         float time) {
  const float closing = -max(point.gap, 0.0f) / time;
  if (speed >= closing || speed > -BOUNCING_SPEED) return closing;
  const float restitution = 0.5f * (w.body_restitution[link.a] + w.body_restitution[link.b]);
  const float earlier = dot(link.contact.normal, earlier_velocity(w, link.a, point.at) -
                                                     earlier_velocity(w, link.b, point.at));
  if (restitution == 0.0f || earlier > -BOUNCING_SPEED) return closing;
  return max(closing, speed - (1.0f + restitution) * earlier);
}

GPZ_PHYSICS_STAGE void prepare_contact(const World& w, Link& link, float time) {
  const Pair pair = pair_of(w, link, TRUE_MOTION);
  Contact& contact = link.contact;
  const Vec3 normal = contact.normal, centre = centre_of(link), tangent = any_tangent(normal);
  contact.centre = centre;
  contact.friction = sqrt(w.body_friction[link.a] * w.body_friction[link.b]);
  // One mass for every direction keeps friction straight against the sliding.
  contact.slide_mass =
      2.0f / (pair.give(centre, tangent) + pair.give(centre, cross(normal, tangent)));
  const float twist = dot(normal, (pair.a.inverse_inertia + pair.b.inverse_inertia) * normal);
  // Upright bodies give only to the twist's part about z, and without bound as that part vanishes.
  const float about_z = pair.a.inverse_inertia.zz + pair.b.inverse_inertia.zz;
  contact.twist_mass = twist > 1e-3f * about_z ? 1.0f / twist : 0.0f;
  contact.slide_impulse = {};
  contact.twist_impulse = 0.0f;
  NOT_UNROLLED for (int k = 0; k < link.points; ++k) {
    ContactPoint& point = contact.points[k];
    if (link.points > 1) point.radius = length(point.at - centre);
    point.mass = 1.0f / pair.give(point.at, normal);
    point.least_speed = least_speed(w, link, point, dot(normal, pair.velocity_at(point.at)), time);
    point.impulse = 0.0f;
  }
}

// Aims the nudge at the overlap that the true motion would leave, and says whether there is any.
inline bool aim_nudge(const Pair& pair, Link& link, float time) {
  bool overlaps = false;
  NOT_UNROLLED for (int k = 0; k < link.points; ++k) {
    ContactPoint& point = link.contact.points[k];
    const float speed = dot(link.contact.normal, pair.velocity_at(point.at));
    const float depth = -(point.gap + speed * time + SLACK);
    point.least_speed = (depth > 0.0f ? min(depth * NUDGE_SHARE, LONGEST_NUDGE) : depth) / time;
    point.impulse = 0.0f;
    overlaps |= depth > SLACK;
  }
  return overlaps;
}

inline float largest_part(Vec3 v) { return max(abs(v.x), max(abs(v.y), abs(v.z))); }

inline float resist_sliding(Pair& pair, Contact& contact, float limit) {
  const Vec3 velocity = pair.velocity_at(contact.centre);
  const Vec3 sliding = velocity - contact.normal * dot(contact.normal, velocity);
  Vec3 impulse = contact.slide_impulse - sliding * contact.slide_mass;
  const float size_squared = length_squared(impulse);
  if (size_squared > limit * limit) impulse *= limit / sqrt(size_squared);
  const Vec3 change = impulse - contact.slide_impulse;
  contact.slide_impulse = impulse;
  pair.push(contact.centre, change);
  return largest_part(change);
}

inline void resist_twisting(Pair& pair, Contact& contact, float limit) {
  const float twisting = dot(contact.normal, pair.a.spin - pair.b.spin);
  const float impulse = clamp(contact.twist_impulse - twisting * contact.twist_mass, -limit, limit);
  pair.turn(contact.normal * (impulse - contact.twist_impulse));
  contact.twist_impulse = impulse;
}

// Gives the largest change of an impulse.
inline float solve_contact(Pair& pair, Link& link, Motion motion) {
  Contact& contact = link.contact;
  const Vec3 normal = contact.normal;
  float largest = 0.0f, total = 0.0f, leverage = 0.0f;
  NOT_UNROLLED for (int k = 0; k < link.points; ++k) {
    ContactPoint& point = contact.points[k];
    const float lack = point.least_speed - dot(normal, pair.velocity_at(point.at));
    const float impulse = max(point.impulse + lack * point.mass, 0.0f);
    const float change = impulse - point.impulse;
    total += impulse;
    leverage += impulse * point.radius;
    if (change == 0.0f) continue;
    point.impulse = impulse;
    pair.push(point.at, normal * change);
    largest = max(largest, abs(change));
  }
  // A contact that bears nothing, and bore nothing before, has no friction to apply or take back.
  if (motion == NUDGE || max(total, largest) == 0.0f) return largest;
  resist_twisting(pair, contact, contact.friction * leverage);
  return max(largest, resist_sliding(pair, contact, contact.friction * total));
}

}  // namespace physics
