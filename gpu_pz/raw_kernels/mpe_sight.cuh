// Partial observation: which bodies an agent sees, and in which slots of its observation.

#include "mpe_report.cuh"

template <class W>
bool in_range(const W& w, float distance) {
  if constexpr (LIMITED_RANGE) return distance <= w.radius;
  return true;
}

// A body's place in the order of distance from an agent. Ties go to the lower index.
struct Rank {
  float distance;
  int body;

  bool before(Rank other) const {
    return (distance < other.distance) | ((distance == other.distance) & (body < other.body));
  }
};

struct NeverHidden {
  bool operator()(int /*body*/) const { return false; }
};

// The bodies from FIRST to before LAST, of which an agent sees the MOST nearest. 0 means any
// number.
template <int FIRST, int LAST, int MOST>
struct Sight {
  // Compact slots are filled nearest first. Otherwise each body has a slot of its own.
  static constexpr bool COMPACT = (MOST > 0 || LIMITED_RANGE) && !MASKED;
  static constexpr int SLOTS = COMPACT && MOST > 0 ? MOST : LAST - FIRST - (FIRST < NUM_AGENTS);

  // Calls show(body, seen) for each slot in turn.
  template <class Show, class Hidden = NeverHidden>
  static void each_slot(const World& w, int agent, Show show, Hidden hidden = {}) {
    const auto rank = [&](int body) { return Rank{distance(w, agent, body), body}; };
    const auto visible = [&](Rank r) { return in_range(w, r.distance) & !hidden(r.body); };
    // Searching afresh for each slot needs no array, which on the GPU would be in slow memory.
    const auto next_after = [&](Rank last) {
      Rank next = {LARGEST_FLOAT, agent};
      for (int body = FIRST; body < LAST; ++body) {
        const Rank r = rank(body);
        if ((body != agent) & last.before(r) & r.before(next) & visible(r)) next = r;
      }
      return next;
    };

    Rank farthest = {-1.0f, agent};
    if constexpr (COMPACT) {
      for (int slot = 0; slot < SLOTS; ++slot) {
        farthest = next_after(farthest);
        show(farthest.body, farthest.body != agent);
      }
    } else {
      for (int i = 0; i < min(MOST, SLOTS); ++i) farthest = next_after(farthest);
    UNROLLED for (int body = FIRST; body < LAST; ++body) {
        if (body == agent) continue;
        show(body, visible(rank(body)) & (MOST == 0 || !farthest.before(rank(body))));
      }
    }
  }

  static void add_offsets(const World& w, int agent, Report& report) {
    each_slot(w, agent, [&](int body, bool seen) { report.add(offset(w, agent, body), seen); });
  }
};

using OtherAgents = Sight<0, NUM_AGENTS, AGENT_NEIGHBORS>;
using Landmarks = Sight<NUM_AGENTS, NUM_BODIES, LANDMARK_NEIGHBORS>;
