// Overcooked-AI's `featurize_state`. "Nearest" means fewest actions to face it, which the path
// tables hold for every pose; only the items on counters have to be searched here.

#include "overcooked.cuh"

constexpr int UNREACHABLE = 0xffff, NO_POT = -1;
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

Goal nearest_station(const World& w, int chef, Terrain terrain) {
  const int cell = w.cell[chef], direction = w.direction[chef];
  return {w.station_cell[kitchen(w)][cell][direction][terrain - ONIONS],
          w.station_steps[kitchen(w)][cell][direction][terrain - ONIONS]};
}

// The nearest counter with an item of this kind, if that is nearer than `best`. Of those equally
// near, the oldest item wins, or the first empty counter.
Goal nearest_counter(const World& w, int chef, Item kind, Goal best) {
  if (!COUNTER_GOALS) return best;
  int best_order = -1;
  for (int counter = 0; counter < NUM_COUNTERS; ++counter) {
    const int item = w.counter_item[counter];
    if (min<int>(item, SOUP) != kind) continue;
    const int way = w.counter_steps[kitchen(w)][w.cell[chef]][counter];
    if (way == UNREACHABLE) continue;
    const int cell = w.counter_cell[kitchen(w)][counter];
    const int steps = cell == faced_by(w, chef) ? 0 : way;
    const int order = kind == NOTHING ? counter : w.counter_order[counter];
    if (steps < best.steps || (steps == best.steps && order < best_order)) {
      best = {cell, steps, item};
      best_order = order;
    }
  }
  return best;
}

// What a chef holds is nearest of all.
Goal nearest_item(const World& w, int chef, Item kind, Goal source) {
  const int held = w.held[chef];
  const Goal found = nearest_counter(w, chef, kind, source);
  const bool in_hand = min<int>(held, SOUP) == kind;
  return {in_hand ? int(w.cell[chef]) : found.cell, 0, in_hand ? held : found.item};
}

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

  features.add_offset(here, nearest_item(w, chef, ONION, nearest_station(w, chef, ONIONS)).cell);
  features.add_offset(here, nearest_item(w, chef, TOMATO, nearest_station(w, chef, TOMATOES)).cell);
  features.add_offset(here, nearest_item(w, chef, DISH, nearest_station(w, chef, DISHES)).cell);
  const Goal soup = nearest_item(w, chef, SOUP, {here});
  const int recipe = max(soup.item - SOUP, 0);
  features.add_offset(here, soup.cell);
  features.add(onions_in(recipe));
  features.add(tomatoes_in(recipe));
  features.add_offset(here, nearest_station(w, chef, SERVING).cell);
  features.add_offset(here, nearest_counter(w, chef, NOTHING, {here}).cell);

  const auto pots = w.nearest_pots[kitchen(w)][here][direction];
  UNROLLED for (int rank = 0; rank < pots.size(); ++rank) describe_pot(w, chef, pots[rank], features);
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
