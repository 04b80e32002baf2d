// Partial observation: which bodies an agent sees, and in which slots of its observation.

#include "mpe_ranking.cuh"

template <class W>
bool in_range(const W& w, float distance) {
  if constexpr (LIMITED_RANGE) return distance <= w.radius;
  return true;
}

struct NeverHidden {
  bool operator()(int /*body*/) const { return false; }
};

// The bodies from FIRST to before LAST, of which an agent sees the MOST nearest. 0 means any
// number. Some games are SORTED even where nothing limits the view.
template <int FIRST, int LAST, int MOST, bool SORTED = false>
struct Sight {
  // Compact slots are filled nearest first. Otherwise each body has a slot of its own.
  static constexpr bool COMPACT = (MOST > 0 || LIMITED_RANGE || SORTED) && !MASKED;
  static constexpr int OTHERS = LAST - FIRST - (FIRST < NUM_AGENTS);
  static constexpr int SLOTS = COMPACT && MOST > 0 ? MOST : OTHERS;

  // Calls show(body, seen) for each slot in turn. The next two values a slot of `room` are working
  // memory: `show` must write over them all, but over none before their slot's turn.
  template <class Show, class Hidden = NeverHidden>
  static void each_slot(const World& w, int agent, Report room, Show show, Hidden hidden = {}) {
    const auto visible = [&](int body) {
      return (body != agent) & in_range(w, distance(w, agent, body)) & !hidden(body);
    };
    // A distance that is NaN counts as unseen too.
    const auto gap = [&](int body) {
      const float apart = distance(w, agent, body);
      return visible(body) & (apart < UNSEEN) ? apart : UNSEEN;
    };

    if constexpr (COMPACT) {
      const auto nearest = Ranking<SLOTS>::template of<FIRST, LAST>(room, gap);
      for (int slot = 0; slot < SLOTS; ++slot) {
        const bool seen = slot < nearest.size();
        show(seen ? nearest[slot].body : agent, seen);
      }
    } else {
      Rank farthest = {UNSEEN, agent};
      if constexpr (MOST > 0 && MOST < OTHERS) {
        const auto nearest = Ranking<MOST>::template of<FIRST, LAST>(room, gap);
        if (nearest.size() == MOST) farthest = nearest[MOST - 1];
      }
      UNROLLED for (int body = FIRST; body < LAST; ++body) {
        if (body == agent) continue;
        const Rank rank = {distance(w, agent, body), body};
        show(body, visible(body) & (MOST == 0 || !farthest.before(rank)));
      }
    }
  }

  // For slots of `width` values that `report` is about to add.
  static Report room_in_slots_of(int width, Report report) {
    report.reserve((width - 2) * SLOTS);
    return report;
  }

  static void add_offsets(const World& w, int agent, Report& report) {
    const auto show = [&](int body, bool seen) { report.add(offset(w, agent, body), seen); };
    each_slot(w, agent, report, show);
  }
};

using OtherAgents = Sight<0, NUM_AGENTS, AGENT_NEIGHBORS>;
using Landmarks = Sight<NUM_AGENTS, NUM_BODIES, LANDMARK_NEIGHBORS>;
