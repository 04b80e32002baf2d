// A link starts from the impulses that it ended the last substep with. Without that guess, a
// stack or a chain would need far more passes than it gets, and would creep. Those that find no
// room start from nothing.

#pragma once

#include "contacts.cuh"

namespace physics {

constexpr int REMEMBERED = decltype(World::physics_kept_keys)::size();
// The columns of `w.physics_kept_impulses`, after one for each point. A joint uses those for its
// turn.
constexpr int SLIDE_AT = MOST_POINTS, TWIST_AT = SLIDE_AT + 3;

template <class Row>
Vec3 read_vector(const Row& row, int at) {
  return {row[at], row[at + 1], row[at + 2]};
}

template <class Row>
void write_vector(Row& row, int at, Vec3 v) {
  row[at] = v.x, row[at + 1] = v.y, row[at + 2] = v.z;
}

inline int key_of(const Link& link) { return link.a | link.b << 8 | link.points << 16; }

// `place` is the link's among the substep's `links`.
inline void remember(World& w, const Link& link, int place, int links) {
  if (place == 0) w.physics_kept = min(links, REMEMBERED);
  if (place >= REMEMBERED) return;
  w.physics_kept_keys[place] = key_of(link);
  auto kept = w.physics_kept_impulses[place];
  if (link.joint != NO_JOINT) {
    write_vector(kept, 0, link.weld.turn_impulse);
    return write_vector(kept, SLIDE_AT, link.weld.impulse);
  }
  const Contact& contact = link.contact;
  NOT_UNROLLED for (int k = 0; k < link.points; ++k) kept[k] = contact.points[k].impulse;
  write_vector(kept, SLIDE_AT, contact.slide_impulse);
  kept[TWIST_AT] = contact.twist_impulse;
}

// Says whether there was anything to recall.
inline bool recall(const World& w, Link& link) {
  const int key = key_of(link), count = w.physics_kept;
  int place = 0;
  while (place < count && w.physics_kept_keys[place] != key) ++place;
  if (place == count) return false;
  const auto kept = w.physics_kept_impulses[place];
  if (link.joint != NO_JOINT) {
    link.weld.turn_impulse = read_vector(kept, 0);
    link.weld.impulse = read_vector(kept, SLIDE_AT);
    return true;
  }
  Contact& contact = link.contact;
  float total = 0.0f;
  NOT_UNROLLED for (int k = 0; k < link.points; ++k) total += contact.points[k].impulse = kept[k];
  const Vec3 slide = read_vector(kept, SLIDE_AT);
  contact.slide_impulse = slide - contact.normal * dot(contact.normal, slide);
  contact.twist_impulse = kept[TWIST_AT];
  return total > 0.0f;
}

inline void apply_recalled(Pair& pair, const Link& link) {
  if (link.joint != NO_JOINT) {
    pair.push(pair.a.position + link.weld.arm, link.weld.impulse);
    return pair.turn(link.weld.turn_impulse);
  }
  const Contact& contact = link.contact;
  float total = 0.0f;
  Vec3 moment{};
  NOT_UNROLLED for (int k = 0; k < link.points; ++k) {
    total += contact.points[k].impulse;
    moment += (contact.points[k].at - contact.centre) * contact.points[k].impulse;
  }
  pair.push(contact.centre, contact.normal * total + contact.slide_impulse);
  pair.turn(cross(moment, contact.normal) + contact.normal * contact.twist_impulse);
}

}  // namespace physics
