// A link is two bodies that act on each other during a substep: through a contact, or a joint.

#pragma once

#include "bodies.cuh"

namespace physics {

constexpr int MOST_POINTS = 4, NO_JOINT = -1;

struct ContactPoint {
  Vec3 at;
  // Negative where the bodies overlap.
  float gap;
  // From the contact's centre.
  float radius;
  // The solver's: the mass that an impulse here meets, the least speed at which the bodies must
  // part, and the impulse so far.
  float mass, least_speed, impulse;
};

struct Contact {
  // From b towards a.
  Vec3 normal;
  // Where friction acts.
  Vec3 centre;
  float friction, slide_mass, twist_mass;
  Vec3 slide_impulse;
  float twist_impulse;
  ContactPoint points[MOST_POINTS];
};

struct Weld {
  // From a's centre to b's.
  Vec3 arm;
  Symmetric turn_mass, slide_mass;
  // The motion that b must have over a's.
  Vec3 velocity, spin;
  // On a, so far.
  Vec3 impulse, turn_impulse;
};

struct Link {
  // A can move. So can b, unless it is static or locked.
  short a, b;
  short joint;
  // None, for two bodies that turn out not to touch.
  short points;
  // Links of one rank share no body that can move.
  short rank;
  bool has_recalled, is_due;
  union {
    Contact contact;
    Weld weld;
  };

  bool holds() const { return points > 0 || joint != NO_JOINT; }
};

inline Link& link_at(World& w, int link) {
  static_assert(sizeof(Link) == sizeof(float) * decltype(w.physics_links[0])::size());
  return reinterpret_cast<Link&>(w.physics_links[link][0]);
}

// The places in `w.physics_counts`.
enum Count { LINKS, RANKS, WOKEN, STIRS };

}  // namespace physics
