// Finds a substep's links. It starts from the bodies that are awake, and goes on in rounds to those
// that they wake.

#pragma once

#include "collisions.cuh"
#include "joints.cuh"

namespace physics {

// Bodies are this much larger than they could need to be, so that a push meets what lies behind.
constexpr float SKIN = 0.01f;
// A body's neighbours are bits, in words of this many.
constexpr int WORD = 16, WORDS = (NUM_BODIES + WORD - 1) / WORD;

inline void set_bounds(World& w, int body, Bounds bounds, float margin) {
  auto sides = w.physics_bounds;
  sides[0][body] = bounds.low.x - margin;
  sides[1][body] = bounds.low.y - margin;
  sides[2][body] = bounds.low.z - margin;
  sides[3][body] = bounds.high.x + margin;
  sides[4][body] = bounds.high.y + margin;
  sides[5][body] = bounds.high.z + margin;
}

inline Bounds kept_bounds(const World& w, int body) {
  const auto sides = w.physics_bounds;
  return {{sides[0][body], sides[1][body], sides[2][body]},
          {sides[3][body], sides[4][body], sides[5][body]}};
}

// For bodies that are not awake, whose bounds then last the step.
inline void measure_at_rest(World& w, int body) {
  if (body < MOVING_BODIES) w.physics_travel[body] = 0.0f;
  if (body < NUM_BODIES && shape_in(w, body) != Shape::NONE) {
    if (!is_awake(w, body)) set_bounds(w, body, bounds_in(w, body), SKIN);
  } else {
    set_bounds(w, body, bounds_of(Shape::NONE, {}), 0.0f);
  }
}

GPZ_PHYSICS_STAGE void set_off(World& w, int body, float time, Vec3 gravity) {
  const float travel = accelerate(w, body, time, gravity);
  w.physics_travel[body] = travel;
  set_bounds(w, body, bounds_in(w, body), travel + SKIN);
}

inline u32 neighbours_in_word(const World& w, int body, int word) {
  const Bounds own = kept_bounds(w, body);
  u32 bits = 0;
  NOT_UNROLLED for (int bit = 0; bit < WORD; ++bit) {
    bits |= u32(overlap(own, kept_bounds(w, word * WORD + bit))) << bit;
  }
  return bits;
}

// Its float has the place as an exponent. The devices have no name in common for this.
inline int lowest_bit(u32 bits) { return int(bit_cast<u32>(float(int(bits & -bits))) >> 23) - 127; }

inline void add_link(World& w, int a, int b, int joint) {
  const int links = w.physics_counts[LINKS]++;
  assert(links < MOST_CONTACTS);  // Too many bodies are near each other. Raise `contacts=`.
  Link& link = link_at(w, links);
  link.a = short(a);
  link.b = short(b);
  link.joint = short(joint);
  link.points = 0;
}

// Two bodies' link is listed by the one that set off first, or else by the lower.
inline bool lists(const World& w, int body, int other) {
  const int round = w.physics_round[body];
  const int others = other < MOVING_BODIES ? w.physics_round[other] : 0;
  return others == 0 || (others == round && body < other);
}

// Joints come first, so that walls have the last word.
GPZ_PHYSICS_STAGE void list_links(World& w, int round) {
  const auto is_new = [&](int body) {
    return body < MOVING_BODIES && w.physics_round[body] == round;
  };
  NOT_UNROLLED for (int end = 0; end < 2 * JOINTS; ++end) {
    const int a = w.joint_bodies[end / 2][end % 2], b = w.joint_bodies[end / 2][1 - end % 2];
    if (is_new(a) && lists(w, a, b) && shape_in(w, b) != Shape::NONE) add_link(w, a, b, end / 2);
  }
  NOT_UNROLLED for (int body = 0; body < MOVING_BODIES; ++body) {
    if (!is_new(body)) continue;
    NOT_UNROLLED for (int word = 0; word < WORDS; ++word) {
      for (u32 bits = w.physics_neighbours[body][word]; bits; bits &= bits - 1) {
        const int other = word * WORD + lowest_bit(bits);
        if (lists(w, body, other)) add_link(w, body, other, NO_JOINT);
      }
    }
  }
}

inline void find_points(const World& w, Link& link) {
  if (link.joint != NO_JOINT || are_joined(w, link.a, link.b)) return;
  const float others_travel = link.b < MOVING_BODIES ? w.physics_travel[link.b] : 0.0f;
  collide(w, link, w.physics_travel[link.a] + others_travel + 2.0f * SKIN);
}

// Linked bodies have been still for as long as the livelier, so they fall asleep together.
GPZ_PHYSICS_STAGE void wake_linked(World& w, int first_link) {
  bool woken = false;
  NOT_UNROLLED for (int i = first_link; i < w.physics_counts[LINKS]; ++i) {
    const Link& link = link_at(w, i);
    if (!link.holds() || !can_move(w, link.b)) continue;
    woken |= !w.physics_round[link.b];
    float &a = w.body_still_for[link.a], &b = w.body_still_for[link.b];
    a = b = min(a, b);
  }
  w.physics_counts[WOKEN] = woken;
}

inline void find_links(World& w, float time, Vec3 gravity) {
  int round = 0, listed = 0;
  do {
    ++round;
    w.each(MOVING_BODIES, [&](int body) {
      if (round == 1) w.physics_round[body] = 0;
      if (w.physics_round[body] || !is_awake(w, body)) return;
      w.physics_round[body] = round;
      set_off(w, body, time, gravity);
    });
    w.each(MOVING_BODIES * WORDS, [&](u32 i) {
      const int body = i / WORDS, word = i % WORDS;
      if (w.physics_round[body] != round) return;
      w.physics_neighbours[body][word] = u16(neighbours_in_word(w, body, word));
    });
    w.once([&] {
      w.physics_counts[LINKS] = listed;
      list_links(w, round);
    });
    const int first = listed;
    listed = w.physics_counts[LINKS];
    w.each(listed - first, [&](int i) { find_points(w, link_at(w, first + i)); });
    w.once([&] { wake_linked(w, first); });
  } while (w.physics_counts[WOKEN]);
}

}  // namespace physics
