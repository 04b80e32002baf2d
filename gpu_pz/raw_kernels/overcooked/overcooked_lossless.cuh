// Overcooked's lossless observation, indexed [x][y][channel]. The background holds the terrain and
// the urgency, so only the chefs, the items and the pots are written here.

#include "overcooked.cuh"

enum Channel {
  ME = 0,
  OTHER = 1,
  MY_DIRECTION = 2,
  OTHERS_DIRECTION = 6,
  IDLE_ONIONS = 16,
  IDLE_TOMATOES = 17,
  SOUP_ONIONS = 18,
  SOUP_TOMATOES = 19,
  TIME_LEFT = 20,
  SOUP_READY = 21,
  A_DISH = 22,
  AN_ONION = 23,
  A_TOMATO = 24,
};

// For each Item. NOTHING writes a zero, so any channel that is zero anyway will do for it.
constexpr u8 ITEM_CHANNEL[] = {SOUP_READY, AN_ONION, A_TOMATO, A_DISH, SOUP_READY};

constexpr int URGENT_STEPS = 40;

// Each layout has a calm background and then an urgent one.
int background(const World& w) { return 2 * kitchen(w) + (w.time_limit - w.steps < URGENT_STEPS); }

auto channels_at(Obs obs, u32 cell) { return obs[cell / HEIGHT][cell % HEIGHT]; }

// Empty places are written too, with a zero: a branch on them is mispredicted half of the time.
void show_item(Obs obs, int cell, int item) {
  auto channels = channels_at(obs, cell);
  channels[ITEM_CHANNEL[kind_of(item)]] = item != NOTHING;
  if (item >= SOUP) {
    channels[SOUP_ONIONS] = onions_in(item - SOUP);
    channels[SOUP_TOMATOES] = tomatoes_in(item - SOUP);
  }
}

void show_pot(const World& w, Obs obs, int pot) {
  auto channels = channels_at(obs, w.pot_cell[kitchen(w)][pot]);
  const int recipe = w.pot_recipe[pot];
  const int as_soup = w.pot_started[pot] * (SOUP_ONIONS - IDLE_ONIONS);
  channels[IDLE_ONIONS + as_soup] = onions_in(recipe);
  channels[IDLE_TOMATOES + as_soup] = tomatoes_in(recipe);
  channels[TIME_LEFT] = w.pot_time_left[pot];
  channels[SOUP_READY] = is_ready(w, pot);
}

// Chefs come last: the spare pots and counters of a smaller layout write their zeros on the floor.
void observe(const World& w, int me, Obs obs) {
  UNROLLED for (int pot = 0; pot < NUM_POTS; ++pot) show_pot(w, obs, pot);
  for (int counter = 0; counter < NUM_COUNTERS; ++counter) {
    show_item(obs, w.counter_cell[kitchen(w)][counter], w.counter_item[counter]);
  }
  UNROLLED for (int chef = 0; chef < NUM_AGENTS; ++chef) {
    auto channels = channels_at(obs, w.cell[chef]);
    channels[chef == me ? ME : OTHER] = 1;
    channels[(chef == me ? MY_DIRECTION : OTHERS_DIRECTION) + w.direction[chef]] = 1;
    show_item(obs, w.cell[chef], w.held[chef]);
  }
}
