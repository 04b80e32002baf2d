// Overcooked-AI's `featurize_state`. "Nearest" means fewest actions to face it, which the path
// tables hold for every pose; only the items on counters have to be searched here.

#include "overcooked.cuh"

constexpr int UNREACHABLE = 0xfff, NO_POT = -1;
constexpr int POT_FEATURES = 10;

// Appends values to an observation, which starts as zeros.
struct Features {
  Obs obs;
  int at = 0;

  void add(int value) { obs[at++] = float(value); }
  void skip(int count) { at += count; }

  void add_offset(u32 from, u32 to) {
    add(int(to / HEIGHT) - int(from / HEIGHT));
    add(int(to % HEIGHT) - int(from % HEIGHT));
  }
};

// Somewhere to go. A chef who can reach none has its own cell here, which is an offset of zero.
struct Goal {
  int cell, steps = UNREACHABLE, item = NOTHING;
};

// Finds what is nearest to one chef.
class Search {
  // A counter's key sorts by its steps, then by its place in a tie, and ends in its index.
  static constexpr u32 INDEX_BITS = 10, STEPS_SHIFT = 2 * INDEX_BITS;
  static_assert(NUM_COUNTERS <= 1 << INDEX_BITS && UNREACHABLE == ~0u >> STEPS_SHIFT);

  const World& w;
  const int chef;
  u32 best_key[SOUP + 1];

 public:
  // Of counters equally near, the one with the oldest item wins, or the first empty one.
  Search(const World& w, int chef) : w(w), chef(chef) {
    if (!COUNTER_GOALS) return;
    UNROLLED for (u32& key : best_key) key = ~0u;
    for (int counter = 0; counter < NUM_COUNTERS; ++counter) {
      const u32 way = w.counter_steps[kitchen(w)][w.cell[chef]][counter];
      const bool faced = w.counter_cell[kitchen(w)][counter] == faced_by(w, chef);
      const u32 steps = way * (!faced | (way == UNREACHABLE));
      const int lying = kind_of(w.counter_item[counter]);
      const u32 order = w.counter_order[counter] * (lying != NOTHING);
      const u32 key = steps << STEPS_SHIFT | order << INDEX_BITS | counter;
      UNROLLED for (int kind = NOTHING; kind <= SOUP; ++kind) {
        best_key[kind] = min(best_key[kind], key | (0u - (kind != lying)));
      }
    }
  }

  Goal station(Terrain terrain) const {
    const int cell = w.cell[chef], direction = w.direction[chef];
    return {w.station_cell[kitchen(w)][cell][direction][terrain - ONIONS],
            w.station_steps[kitchen(w)][cell][direction][terrain - ONIONS]};
  }

  // The nearest counter that holds this kind, if it is nearer than `otherwise`.
  Goal counter(Item kind, Goal otherwise) const {
    if (!COUNTER_GOALS) return otherwise;
    const int steps = best_key[kind] >> STEPS_SHIFT, index = best_key[kind] % (1 << INDEX_BITS);
    if (steps >= otherwise.steps) return otherwise;
    return {w.counter_cell[kitchen(w)][index], steps, w.counter_item[index]};
  }

  // What the chef holds is nearest of all.
  Goal item(Item kind, Goal source) const {
    const int held = w.held[chef];
    const Goal found = counter(kind, source);
    const bool in_hand = kind_of(held) == kind;
    return {in_hand ? int(w.cell[chef]) : found.cell, 0, in_hand ? held : found.item};
  }
};

void describe_pot(const World& w, int chef, int pot, Features& features) {
  if (pot == NO_POT) return features.skip(POT_FEATURES);
  const int recipe = w.pot_recipe[pot];
  const bool started = w.pot_started[pot], ready = is_ready(w, pot);
  features.add(true);
  features.add(recipe == 0);
  features.add(started | is_full(recipe));
  features.add(started & !ready);
  features.add(ready);
  features.add(onions_in(recipe));
  features.add(tomatoes_in(recipe));
  features.add(w.pot_time_left[pot]);
  features.add_offset(w.cell[chef], w.pot_cell[kitchen(w)][pot]);
}

void describe_chef(const World& w, int chef, Features& features) {
  const int here = w.cell[chef], direction = w.direction[chef], held = w.held[chef];
  UNROLLED for (int way = NORTH; way <= WEST; ++way) features.add(direction == way);
  features.add(held == ONION);
  features.add(held >= SOUP);
  features.add(held == DISH);
  features.add(held == TOMATO);

  const Search nearest(w, chef);
  features.add_offset(here, nearest.item(ONION, nearest.station(ONIONS)).cell);
  features.add_offset(here, nearest.item(TOMATO, nearest.station(TOMATOES)).cell);
  features.add_offset(here, nearest.item(DISH, nearest.station(DISHES)).cell);
  const Goal soup = nearest.item(SOUP, {here});
  const int recipe = max(soup.item - SOUP, 0);
  features.add_offset(here, soup.cell);
  features.add(onions_in(recipe));
  features.add(tomatoes_in(recipe));
  features.add_offset(here, nearest.station(SERVING).cell);
  features.add_offset(here, nearest.counter(NOTHING, {here}).cell);

  const auto pots = w.nearest_pots[kitchen(w)][here][direction];
  for (int rank = 0; rank < pots.size(); ++rank) describe_pot(w, chef, pots[rank], features);
  UNROLLED for (int way = NORTH; way <= WEST; ++way) {
    features.add(terrain_at(w, ahead(here, way)) != FLOOR);
  }
}

void observe(const World& w, int me, Obs obs) {
  const auto other = [&](int index) { return index + (index >= me); };
  Features features{obs};
  describe_chef(w, me, features);
  for (int i = 0; i < NUM_AGENTS - 1; ++i) describe_chef(w, other(i), features);
  for (int i = 0; i < NUM_AGENTS - 1; ++i) features.add_offset(w.cell[me], w.cell[other(i)]);
  features.add_offset(0, w.cell[me]);
}
