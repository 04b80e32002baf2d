// Puts the bodies nearest to an agent in order. It works in the part of the observation that will
// show them, since a long array of its own would be in slow memory on the GPU.

#include "mpe_report.cuh"

constexpr float UNSEEN = LARGEST_FLOAT;

// A body's place in the order of distance from an agent. Ties go to the lower index.
struct Rank {
  float distance;
  int body;

  bool before(Rank other) const {
    return (distance < other.distance) | ((distance == other.distance) & (body < other.body));
  }
};

// Holds up to MOST Ranks, nearest first, in the next 2 * MOST values of a Report.
template <int MOST>
class Ranking {
  Report room_;
  int size_ = 0;

 public:
  // gap(body) is a distance, or UNSEEN to leave the body out.
  template <int FIRST, int LAST, class Gap>
  static Ranking of(Report room, Gap gap) {
    Ranking ranking(room);
    if constexpr (LAST - FIRST > 8) {
      ranking.sort_in_heap<FIRST, LAST>(gap);
    } else if constexpr (LAST > FIRST) {
      ranking.sort_by_counting<FIRST, LAST - FIRST>(gap);
    }
    return ranking;
  }

  int size() const { return size_; }

  Rank operator[](int place) const {
    const int at = room_.size + 2 * place;
    return {room_.obs[at], to_int(room_.obs[at + 1])};
  }

 private:
  explicit Ranking(Report room) : room_(room) {}

  void put(int place, Rank rank) {
    const int at = room_.size + 2 * place;
    room_.obs[at] = rank.distance;
    room_.obs[at + 1] = float(rank.body);
  }

  // A few bodies fit in registers, and this has no branches to mispredict.
  template <int FIRST, int COUNT, class Gap>
  void sort_by_counting(Gap gap) {
    Rank ranks[COUNT];
    UNROLLED for (int i = 0; i < COUNT; ++i) ranks[i] = {gap(FIRST + i), FIRST + i};
    UNROLLED for (int i = 0; i < COUNT; ++i) {
      int place = 0;
      UNROLLED for (int other = 0; other < COUNT; ++other) place += ranks[other].before(ranks[i]);
      if (place < MOST) put(place, ranks[i]);
      size_ += (place < MOST) & (ranks[i].distance < UNSEEN);
    }
  }

  // The farthest so far is on top of the heap, where a nearer body replaces it.
  template <int FIRST, int LAST, class Gap>
  void sort_in_heap(Gap gap) {
    for (int body = FIRST; body < LAST; ++body) {
      const Rank rank = {gap(body), body};
      if (rank.distance == UNSEEN) continue;
      if (size_ < MOST) {
        lift(size_++, rank);
      } else if (rank.before((*this)[0])) {
        replace_top(size_, rank);
      }
    }
    for (int last = size_ - 1; last > 0; --last) {
      const Rank farthest = (*this)[0];
      replace_top(last, (*this)[last]);
      put(last, farthest);
    }
  }

  void lift(int hole, Rank rank) {
    for (; hole > 0 && (*this)[(hole - 1) / 2].before(rank); hole = (hole - 1) / 2) {
      put(hole, (*this)[(hole - 1) / 2]);
    }
    put(hole, rank);
  }

  // Most Ranks belong near the bottom, so the hole goes all the way down before one is compared.
  void replace_top(int size, Rank rank) {
    int hole = 0;
    for (int child = 1; child < size; child = 2 * hole + 1) {
      child += (*this)[child].before((*this)[min(child + 1, size - 1)]);
      put(hole, (*this)[child]);
      hole = child;
    }
    lift(hole, rank);
  }
};
