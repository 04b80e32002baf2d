// Visits the links in a fixed order, again and again, until their impulses agree.
//
// Links of one rank share no body that can move, so threads take them at once and get the bits
// that one thread would. A link is visited again only if one of its bodies has been stirred since.

#pragma once

#include "joints.cuh"
#include "memory.cuh"

namespace physics {

constexpr int MOST_PASSES = 10;
// A visit stirs its bodies if it changes a speed by more than this, and this share of their own.
constexpr float STIRRING_SPEED = 0.0001f, STIRRING_SHARE = 0.002f;
constexpr int NOT_STIRRED = -2 * MOST_CONTACTS;

// A link's rank is the first after those of its bodies' earlier links. `w.physics_order` has the
// links by rank, and `w.physics_rank_end` says where each rank ends.
GPZ_PHYSICS_STAGE void rank_links(World& w) {
  auto next_rank = w.physics_stirred_at;  // Not needed as such until the end.
  auto end = w.physics_rank_end;
  next_rank.fill(0);
  const int links = w.physics_counts[LINKS];
  int ranks = 0;
  NOT_UNROLLED for (int i = 0; i < links; ++i) {
    Link& link = link_at(w, i);
    if (!link.holds()) continue;
    const int b = can_move(w, link.b) ? link.b : link.a;
    const int rank = max(next_rank[link.a], next_rank[b]);
    link.rank = short(rank);
    next_rank[link.a] = next_rank[b] = rank + 1;
    if (rank == ranks) end[ranks++] = 0;
    ++end[rank];
  }
  int placed = 0;
  NOT_UNROLLED for (int rank = 0; rank < ranks; ++rank) {
    const int size = end[rank];
    end[rank] = u16(placed);
    placed += size;
  }
  NOT_UNROLLED for (int i = 0; i < links; ++i) {
    const Link& link = link_at(w, i);
    if (link.holds()) w.physics_order[end[link.rank]++] = u16(i);
  }
  NOT_UNROLLED for (int body = 0; body < MOVING_BODIES; ++body) {
    w.physics_is_linked[body] = next_rank[body] > 0;
    w.physics_stirred_at[body] = NOT_STIRRED;
  }
  w.physics_counts[RANKS] = ranks;
  w.physics_counts[STIRS] = 0;
}

inline int rank_start(const World& w, int rank) { return rank ? w.physics_rank_end[rank - 1] : 0; }

// Calls f(link, place) for those at a stretch of the order.
template <class F>
void each_link(World& w, int first, int end, F f) {
  w.each(end - first, [&](int i) { f(link_at(w, w.physics_order[first + i]), first + i); });
}

inline void keep_motion(World& w, const Link& link, Motion motion, const Pair& pair) {
  set_motion(w, link.a, motion, pair.a.velocity, pair.a.spin);
  if (pair.both_move) set_motion(w, link.b, motion, pair.b.velocity, pair.b.spin);
}

GPZ_PHYSICS_STAGE void visit(World& w, Link& link, Motion motion, int tick) {
  Pair pair = pair_of(w, link, motion);
  const float change =
      link.joint == NO_JOINT ? solve_contact(pair, link, motion) : solve_joint(pair, link.weld);
  link.is_due = false;
  keep_motion(w, link, motion, pair);
  const float speed = max(largest_part(pair.a.velocity), largest_part(pair.b.velocity));
  const float speed_change = change * (pair.a.inverse_mass + pair.b.inverse_mass);
  if (speed_change <= STIRRING_SPEED + STIRRING_SHARE * speed) return;
  w.physics_stirred_at[link.a] = tick;
  if (pair.both_move) w.physics_stirred_at[link.b] = tick;
  atomic_add(w.physics_counts[STIRS], 1);
}

inline bool is_stirred(const World& w, const Link& link, int since) {
  return w.physics_stirred_at[link.a] >= since ||
         (can_move(w, link.b) && w.physics_stirred_at[link.b] >= since);
}

GPZ_PHYSICS_STAGE void prepare_link(World& w, Link& link, float time) {
  link.joint == NO_JOINT ? prepare_contact(w, link, time) : prepare_joint(w, link, time);
  link.has_recalled = recall(w, link);
  link.is_due = true;
}

GPZ_PHYSICS_STAGE void start_from_recalled(World& w, const Link& link) {
  Pair pair = pair_of(w, link, TRUE_MOTION);
  apply_recalled(pair, link);
  keep_motion(w, link, TRUE_MOTION, pair);
}

// Says whether there is anything to solve.
inline bool prepare_true_motion(World& w, int ranks, float time) {
  each_link(w, 0, rank_start(w, ranks), [&](Link& link, int) { prepare_link(w, link, time); });
  NOT_UNROLLED for (int rank = 0; rank < ranks; ++rank) {
    each_link(w, rank_start(w, rank), rank_start(w, rank + 1), [&](Link& link, int) {
      if (link.has_recalled) start_from_recalled(w, link);
    });
  }
  return ranks > 0;
}

GPZ_PHYSICS_STAGE void turn_to_nudge(World& w, Link& link, int place, int links, float time) {
  remember(w, link, place, links);
  link.is_due = link.joint == NO_JOINT ? aim_nudge(pair_of(w, link, TRUE_MOTION), link, time)
                                       : aim_nudge(w, link, time);
  if (link.is_due) atomic_add(w.physics_counts[STIRS], 1);
}

inline bool prepare_nudge(World& w, int ranks, float time) {
  const int links = rank_start(w, ranks), stirs = w.physics_counts[STIRS];
  each_link(w, 0, links, [&](Link& link, int at) { turn_to_nudge(w, link, at, links, time); });
  return w.physics_counts[STIRS] > stirs;
}

// A tick is one rank of one pass. A pass is skipped between the two motions, so that the first's
// stirs are too old to count for the second.
inline void solve(World& w, Motion motion, float time) {
  const int ranks = w.physics_counts[RANKS];
  bool unsettled =
      motion == TRUE_MOTION ? prepare_true_motion(w, ranks, time) : prepare_nudge(w, ranks, time);
  for (int pass = 0; pass < MOST_PASSES && unsettled; ++pass) {
    const int stirs = w.physics_counts[STIRS];
    NOT_UNROLLED for (int rank = 0; rank < ranks; ++rank) {
      const int tick = (motion * (MOST_PASSES + 1) + pass) * ranks + rank;
      each_link(w, rank_start(w, rank), rank_start(w, rank + 1), [&](Link& link, int) {
        if (link.is_due || is_stirred(w, link, tick - ranks)) visit(w, link, motion, tick);
      });
    }
    unsettled = w.physics_counts[STIRS] > stirs;
  }
}

}  // namespace physics
