// A contact starts from the impulses that it ended the last substep with. Without that guess, a
// stack would need far more passes than it gets, and would creep. Those that find no room start
// from nothing.

#pragma once

#include "contacts.cuh"

namespace physics {

constexpr int REMEMBERED = decltype(World::contact_keys)::size();
// The columns of `w.contact_impulses`, after one for each point.
constexpr int SLIDE_AT = MOST_POINTS, TWIST_AT = SLIDE_AT + 3;

inline int key_of(const Link& link) { return link.a | link.b << 8 | link.points << 16; }

// `place` is the link's among the substep's `links`.
inline void remember(World& w, const Link& link, int place, int links) {
  if (place == 0) w.contacts_remembered = min(links, REMEMBERED);
  if (place >= REMEMBERED) return;
  w.contact_keys[place] = key_of(link);
  if (link.joint != NO_JOINT) return;
  const Contact& contact = link.contact;
  auto kept = w.contact_impulses[place];
  NOT_UNROLLED for (int k = 0; k < link.points; ++k) kept[k] = contact.points[k].impulse;
  kept[SLIDE_AT] = contact.slide_impulse.x;
  kept[SLIDE_AT + 1] = contact.slide_impulse.y;
  kept[SLIDE_AT + 2] = contact.slide_impulse.z;
  kept[TWIST_AT] = contact.twist_impulse;
}

// Says whether there was anything to recall.
inline bool recall(const World& w, Link& link) {
  const int key = key_of(link), count = w.contacts_remembered;
  int place = 0;
  while (place < count && w.contact_keys[place] != key) ++place;
  if (place == count) return false;
  Contact& contact = link.contact;
  const auto kept = w.contact_impulses[place];
  float total = 0.0f;
  NOT_UNROLLED for (int k = 0; k < link.points; ++k) total += contact.points[k].impulse = kept[k];
  const Vec3 slide{kept[SLIDE_AT], kept[SLIDE_AT + 1], kept[SLIDE_AT + 2]};
  contact.slide_impulse = slide - contact.normal * dot(contact.normal, slide);
  contact.twist_impulse = kept[TWIST_AT];
  return total > 0.0f;
}

inline void apply_recalled(Pair& pair, const Link& link) {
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
