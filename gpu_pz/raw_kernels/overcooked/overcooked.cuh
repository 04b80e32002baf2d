// Overcooked: chefs fetch onions and tomatoes, cook them in pots and serve the soup in dishes.
// These are the rules. overcooked_lossless.cuh and overcooked_features.cuh each add an observation.

enum Choice { NORTH, SOUTH, EAST, WEST, STAY, INTERACT };
enum Terrain { FLOOR, POT, COUNTER, ONIONS, TOMATOES, DISHES, SERVING };

// What a hand or a counter holds. A soup is SOUP plus its recipe.
enum Item { NOTHING, ONION, TOMATO, DISH, SOUP };
int kind_of(int item) { return min<int>(item, SOUP); }

// A recipe is a sum of ONE_ONION and ONE_TOMATO.
constexpr int POT_CAPACITY = 3, ONE_ONION = 1, ONE_TOMATO = POT_CAPACITY + 1;
constexpr int onions_in(u32 recipe) { return recipe % ONE_TOMATO; }
constexpr int tomatoes_in(u32 recipe) { return recipe / ONE_TOMATO; }
constexpr bool is_full(int recipe) {
  return onions_in(recipe) + tomatoes_in(recipe) >= POT_CAPACITY;
}

// Cells are numbered x * HEIGHT + y, with y downwards.
constexpr int STRIDE_OF[] = {-1, 1, HEIGHT, -HEIGHT, 0, 0};
int ahead(int cell, int action) { return cell + STRIDE_OF[action]; }

int kitchen(const World& w) { return NUM_LAYOUTS > 1 ? w.layout : 0; }
int terrain_at(const World& w, int cell) { return w.terrain[kitchen(w)][cell]; }
int faced_by(const World& w, int chef) { return ahead(w.cell[chef], w.direction[chef]); }
bool is_ready(const World& w, int pot) { return w.pot_started[pot] & (w.pot_time_left[pot] == 0); }

// Any other negative next_layout deals the layouts out to the envs in turn.
constexpr int DRAWN = -2;

int choose_layout(World& w) {
  if (NUM_LAYOUTS > 1 && w.next_layout == DRAWN) return w.integer(NUM_LAYOUTS);
  return (w.next_layout < 0 ? w.env_index : w.next_layout) % NUM_LAYOUTS;
}

void start_cooking(World& w, int pot) {
  w.pot_started[pot] = true;
  w.pot_time_left[pot] = w.cook_time[kitchen(w)][w.pot_recipe[pot]];
}

// Each chef in turn takes any floor cell that no earlier one has.
void scatter_chefs(World& w) {
  const int cells = w.terrain[0].size();
  int floor_cells = 0;
  for (int cell = 0; cell < cells; ++cell) floor_cells += terrain_at(w, cell) == FLOOR;
  for (int chef = 0; chef < NUM_AGENTS; ++chef) {
    int to_pass = w.integer(floor_cells - chef);
    for (int cell = 0; cell < cells && to_pass >= 0; ++cell) {
      bool vacant = terrain_at(w, cell) == FLOOR;
      for (int other = 0; other < chef; ++other) vacant &= w.cell[other] != cell;
      w.cell[chef] = cell;
      to_pass -= vacant;
    }
  }
}

// At least one onion, and tomatoes in any part of the room that is left.
int random_recipe(World& w) {
  const int onions = 1 + w.integer(POT_CAPACITY);
  return onions * ONE_ONION + w.integer(POT_CAPACITY - onions + 1) * ONE_TOMATO;
}

// One in five is a dish, one a soup, and the rest are onions.
int random_item(World& w) {
  const int fifth = w.integer(5);
  return fifth == 0 ? DISH : fifth == 1 ? SOUP + random_recipe(w) : ONION;
}

// A template, since only a game with random objects has the parameter.
template <class W>
bool by_chance(W& w) {
  if constexpr (RANDOM_OBJECTS) return w.uniform(0.0f, 1.0f) < w.rnd_obj_prob_thresh;
  return false;
}

void scatter_objects(World& w) {
  for (int pot = 0; pot < NUM_POTS; ++pot) {
    const bool is_spare = terrain_at(w, w.pot_cell[kitchen(w)][pot]) != POT;
    if (is_spare || !by_chance(w)) continue;
    w.pot_recipe[pot] = random_recipe(w);
    if (by_chance(w)) start_cooking(w, pot);
  }
  for (int chef = 0; chef < NUM_AGENTS; ++chef) {
    if (by_chance(w)) w.held[chef] = random_item(w);
  }
}

void reset(World& w) {
  w.layout = choose_layout(w);
  const int layout = kitchen(w);
  for (int chef = 0; chef < NUM_AGENTS; ++chef) {
    w.cell[chef] = w.start_cell[layout][chef];
    w.direction[chef] = w.start_direction[layout][chef];
    w.held[chef] = w.start_held[layout][chef];
  }
  for (int counter = 0; counter < NUM_COUNTERS; ++counter) {
    w.counter_item[counter] = w.start_counter_item[layout][counter];
    if (COUNTER_GOALS) w.counter_order[counter] = w.start_counter_order[layout][counter];
  }
  for (int pot = 0; pot < NUM_POTS; ++pot) {
    w.pot_recipe[pot] = w.start_pot_recipe[layout][pot];
    w.pot_started[pot] = w.start_pot_started[layout][pot];
    w.pot_time_left[pot] = w.start_pot_time_left[layout][pot];
  }
  if (RANDOM_PLACES) scatter_chefs(w);
  if (RANDOM_OBJECTS) scatter_objects(w);
}

// Of two items equally near, the features name the one that was put down first.
void mark_as_newest(World& w, int counter) {
  const int before = w.counter_order[counter];
  for (int other = 0; other < NUM_COUNTERS; ++other) {
    w.counter_order[other] -= w.counter_order[other] > before;
  }
  w.counter_order[counter] = NUM_COUNTERS - 1;
}

// Puts an item down or picks one up.
void use_counter(World& w, int chef, int counter) {
  const int held = w.held[chef], lying = w.counter_item[counter];
  if (held != NOTHING && lying != NOTHING) return;
  w.held[chef] = lying;
  w.counter_item[counter] = held;
  if (COUNTER_GOALS) mark_as_newest(w, counter);
}

void use_pot(World& w, int chef, int pot) {
  const int held = w.held[chef], recipe = w.pot_recipe[pot];
  if (w.pot_started[pot]) {
    if (held != DISH || !is_ready(w, pot)) return;
    w.held[chef] = SOUP + recipe;
    w.pot_recipe[pot] = 0;
    w.pot_started[pot] = false;
    w.shaped_reward[chef] = w.soup_pickup_reward[kitchen(w)];
  } else if ((held == ONION || held == TOMATO) && !is_full(recipe)) {
    w.held[chef] = NOTHING;
    w.pot_recipe[pot] = recipe + (held == ONION ? ONE_ONION : ONE_TOMATO);
    w.shaped_reward[chef] = w.potting_reward[kitchen(w)];
  } else if (held == NOTHING && recipe != 0 && !OLD_DYNAMICS) {
    start_cooking(w, pot);
  }
}

// As in the original, a full pot that waits to be started does not count.
int soups_under_way(const World& w) {
  int soups = 0;
  UNROLLED for (int pot = 0; pot < NUM_POTS; ++pot) {
    soups += w.pot_started[pot] | ((w.pot_recipe[pot] != 0) & !is_full(w.pot_recipe[pot]));
  }
  return soups;
}

// A dish on any counter rules it out, or chefs could earn by taking dishes and putting them down.
bool is_dish_needed(const World& w, int soups) {
  if (NUM_AGENTS != 2) return false;
  int in_hands = 0, on_counters = 0;
  for (int chef = 0; chef < NUM_AGENTS; ++chef) in_hands += w.held[chef] == DISH;
  for (int counter = 0; counter < NUM_COUNTERS; ++counter) {
    on_counters += w.counter_item[counter] == DISH;
  }
  return (on_counters == 0) & (in_hands < soups);
}

void interact(World& w, int chef, int soups) {
  const int cell = faced_by(w, chef), held = w.held[chef];
  switch (terrain_at(w, cell)) {
    case COUNTER:
      return use_counter(w, chef, w.slot[kitchen(w)][cell]);
    case POT:
      return use_pot(w, chef, w.slot[kitchen(w)][cell]);
    case ONIONS:
      if (held == NOTHING) w.held[chef] = ONION;
      return;
    case TOMATOES:
      if (held == NOTHING) w.held[chef] = TOMATO;
      return;
    case DISHES:
      if (held != NOTHING) return;
      if (is_dish_needed(w, soups)) w.shaped_reward[chef] = w.dish_pickup_reward[kitchen(w)];
      w.held[chef] = DISH;
      return;
    case SERVING:
      if (held < SOUP) return;
      w.sparse_reward[chef] = w.soup_value[kitchen(w)][held - SOUP];
      w.held[chef] = NOTHING;
      return;
  }
}

// A move always turns the chef. If any two would meet or swap places, nobody moves.
// Products stand in for conditions here, because the CPU cannot predict a chef.
void move_chefs(World& w) {
  int from[NUM_AGENTS], to[NUM_AGENTS];
  bool collision = false;
  UNROLLED for (int chef = 0; chef < NUM_AGENTS; ++chef) {
    const int action = w.action[chef];
    w.direction[chef] += (action - w.direction[chef]) * (action < STAY);
    from[chef] = w.cell[chef];
    const bool is_free = terrain_at(w, ahead(from[chef], action)) == FLOOR;
    to[chef] = from[chef] + STRIDE_OF[action] * is_free;
    UNROLLED for (int other = 0; other < chef; ++other) {
      collision |= to[chef] == to[other];
      collision |= (to[chef] == from[other]) & (to[other] == from[chef]);
    }
  }
  UNROLLED for (int chef = 0; chef < NUM_AGENTS; ++chef) {
    w.cell[chef] += (to[chef] - from[chef]) * !collision;
  }
}

// A pot that was started in this step cooks in it too.
void cook(World& w) {
  UNROLLED for (int pot = 0; pot < NUM_POTS; ++pot) {
    if (OLD_DYNAMICS & !w.pot_started[pot] & is_full(w.pot_recipe[pot])) start_cooking(w, pot);
    w.pot_time_left[pot] -= w.pot_time_left[pot] > 0;
  }
}

// Chefs interact in order, each seeing what the others did, before anybody moves.
bool step(World& w) {
  const int soups = soups_under_way(w);
  float served = 0.0f;
  UNROLLED for (int chef = 0; chef < NUM_AGENTS; ++chef) {
    if (w.action[chef] == INTERACT) interact(w, chef, soups);
    served += w.sparse_reward[chef];
  }
  move_chefs(w);
  cook(w);
  UNROLLED for (int chef = 0; chef < NUM_AGENTS; ++chef) {
    w.reward[chef] = served + w.reward_shaping * w.shaped_reward[chef];
  }
  return false;
}
