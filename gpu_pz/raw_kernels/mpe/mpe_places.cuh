// What simple_formation and simple_line share: there is a place for each agent, and the agents are
// matched to the places so that the total distance is least.

#include "mpe_report.cuh"

constexpr float IN_PLACE_WITHIN = 0.05f;
constexpr float LARGEST_PENALTY = 2.0f;
// Up to here trying every matching is quicker, since it has no branches.
constexpr int MOST_TO_TRY_ALL = 4;

// Of the agents' distances to their places: the total, the total after capping each, the largest.
struct Fit {
  float total, penalty, worst;

  Fit with(float gap) const {
    return {total + gap, penalty + min(gap, LARGEST_PENALTY), max(worst, gap)};
  }
};

Fit better(Fit a, Fit b) {
  const bool first = a.total <= b.total;
  return {first ? a.total : b.total, first ? a.penalty : b.penalty, first ? a.worst : b.worst};
}

// Matches AGENT, to PLACE or a later one, and those after it. FREE has a bit for each free place.
template <int AGENT, int FREE, int PLACE = 0>
Fit try_all(const float (&gaps)[NUM_AGENTS][NUM_AGENTS]) {
  if constexpr (AGENT == NUM_AGENTS) {
    return {};
  } else if constexpr ((FREE >> PLACE & 1) == 0) {
    return try_all<AGENT, FREE, PLACE + 1>(gaps);
  } else {
    const Fit here = try_all<AGENT + 1, FREE ^ (1 << PLACE)>(gaps).with(gaps[AGENT][PLACE]);
    if constexpr (FREE >> PLACE > 1) return better(here, try_all<AGENT, FREE, PLACE + 1>(gaps));
    return here;
  }
}

// The Hungarian method. Agents join one at a time, each by the cheapest chain of displacements.
// Prices keep every gap - agent_price - place_price at zero or more, and at zero where matched.
template <class Gap>
class Matcher {
  static constexpr int NONE = -1;
  Gap gap;
  float agent_price[NUM_AGENTS] = {}, place_price[NUM_AGENTS] = {}, cost[NUM_AGENTS];
  int holder[NUM_AGENTS], reached_from[NUM_AGENTS];
  bool settled[NUM_AGENTS];

  // Dijkstra's search from the newcomer, through held places, to a free one.
  int find_free_place(int newcomer) {
    for (int place = 0; place < NUM_AGENTS; ++place) {
      cost[place] = LARGEST_FLOAT, reached_from[place] = NONE, settled[place] = false;
    }
    for (int from = NONE;;) {
      const int agent = from == NONE ? newcomer : holder[from];
      const float so_far = from == NONE ? 0.0f : cost[from];
      int nearest = NONE;
      for (int place = 0; place < NUM_AGENTS; ++place) {
        if (settled[place]) continue;
        const float through = so_far + gap(agent, place) - agent_price[agent] - place_price[place];
        if (through < cost[place]) cost[place] = through, reached_from[place] = from;
        if (nearest == NONE || cost[place] < cost[nearest]) nearest = place;
      }
      if (holder[nearest] == NONE) return nearest;
      settled[nearest] = true;
      from = nearest;
    }
  }

  void join(int newcomer) {
    int place = find_free_place(newcomer);
    agent_price[newcomer] = cost[place];
    for (int held = 0; held < NUM_AGENTS; ++held) {
      if (!settled[held]) continue;
      agent_price[holder[held]] += cost[place] - cost[held];
      place_price[held] -= cost[place] - cost[held];
    }
    for (; reached_from[place] != NONE; place = reached_from[place]) {
      holder[place] = holder[reached_from[place]];
    }
    holder[place] = newcomer;
  }

 public:
  explicit Matcher(Gap gap) : gap(gap) {}

  Fit solve() {
    for (int place = 0; place < NUM_AGENTS; ++place) holder[place] = NONE;
    for (int agent = 0; agent < NUM_AGENTS; ++agent) join(agent);
    Fit fit = {};
    for (int place = 0; place < NUM_AGENTS; ++place) fit = fit.with(gap(holder[place], place));
    return fit;
  }
};

template <class Gap>
Fit best_fit(Gap gap) {
  if constexpr (NUM_AGENTS <= MOST_TO_TRY_ALL) {
    float gaps[NUM_AGENTS][NUM_AGENTS];
    UNROLLED for (int agent = 0; agent < NUM_AGENTS; ++agent) {
      UNROLLED for (int place = 0; place < NUM_AGENTS; ++place) {
        gaps[agent][place] = gap(agent, place);
      }
    }
    return try_all<0, (1 << min(NUM_AGENTS, MOST_TO_TRY_ALL)) - 1>(gaps);
  } else {
    return Matcher<Gap>(gap).solve();
  }
}

// Rewards the team for the places that place_at(i) gives. True if that ends the episode.
template <class PlaceAt>
bool score_places(World& w, PlaceAt place_at) {
  Vec2 places[NUM_AGENTS];
  UNROLLED for (int place = 0; place < NUM_AGENTS; ++place) places[place] = place_at(place);
  const Fit fit =
      best_fit([&](int agent, int place) { return length(places[place] - position(w, agent)); });
  reward_everyone(w, -fit.penalty / NUM_AGENTS);
  return TERMINATE_ON_SUCCESS && fit.worst < IN_PLACE_WITHIN;
}

void observe(const World& w, int agent, Obs obs) {
  Report report{obs};
  report.add_motion(w, agent);
  report.add_every_landmark(w, agent);
}
