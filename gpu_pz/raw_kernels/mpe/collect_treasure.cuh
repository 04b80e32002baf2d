// collect_treasure: collectors carry each treasure to the deposit of its type. The agents are the
// collectors, then a deposit for each type. Nothing is solid.

#include "mpe_sight.cuh"

constexpr int NUM_TYPES = NUM_AGENTS - NUM_COLLECTORS;
constexpr int NOTHING = -1;
constexpr float ACCEL = 1.5f, MAX_SPEED = 1.0f, DEPOSIT_MASS = 2.25f;
constexpr float TREASURE_EXTENT = 0.95f, OFF_SCREEN = -999.0f;
constexpr float TEAM_REWARD = 5.0f, BUMP_PENALTY = 5.0f, ATTRACTION = 0.1f;

constexpr bool is_collector(int agent) { return agent < NUM_COLLECTORS; }
constexpr int treasure_body(int treasure) { return NUM_AGENTS + treasure; }

struct TreasureMotor {
  static float accel(const World&, int agent) {
    return is_collector(agent) ? ACCEL : ACCEL / DEPOSIT_MASS;
  }

  static Vec2 limited(const World&, int, Vec2 velocity) { return at_most(MAX_SPEED, velocity); }
};

void place_treasure(World& w, int treasure) {
  scatter(w, treasure_body(treasure), treasure_body(treasure) + 1, TREASURE_EXTENT);
}

void reset(World& w) {
  scatter(w, 0, NUM_AGENTS, 1.0f);
  for (int collector = 0; collector < NUM_COLLECTORS; ++collector) w.holding[collector] = NOTHING;
  for (int treasure = 0; treasure < NUM_LANDMARKS; ++treasure) {
    w.treasure_type[treasure] = w.integer(NUM_TYPES);
    place_treasure(w, treasure);
  }
}

void respawn(World& w, int treasure) {
  if (w.uniform(0.0f, 1.0f) > w.respawn_prob) return;
  place_treasure(w, treasure);
  w.treasure_type[treasure] = w.integer(NUM_TYPES);
  w.collected[treasure] = false;
}

// The first free collector that touches it takes it.
bool pick_up(World& w, int treasure) {
  const int body = treasure_body(treasure);
  for (int collector = 0; collector < NUM_COLLECTORS; ++collector) {
    const bool touches = distance(w, collector, body) < COLLECTOR_RADIUS + LANDMARK_RADIUS;
    if (touches && w.holding[collector] == NOTHING) {
      w.holding[collector] = w.treasure_type[treasure];
      w.collected[treasure] = true;
      assign(w.position[body], {OFF_SCREEN, OFF_SCREEN});
      return true;
    }
  }
  return false;
}

// To the deposit that takes what a collector holds.
float distance_to_deposit(const World& w, int collector) {
  return distance(w, collector, NUM_COLLECTORS + clamp(w.holding[collector], 0, NUM_TYPES - 1));
}

bool deliver(World& w, int collector) {
  const bool touches = distance_to_deposit(w, collector) < COLLECTOR_RADIUS + AGENT_RADIUS;
  const bool delivers = touches & (w.holding[collector] != NOTHING);
  if (delivers) w.holding[collector] = NOTHING;
  return delivers;
}

// Zero if every treasure has just been collected.
float distance_to_treasure(const World& w, int collector) {
  float least = LARGEST_FLOAT;
  UNROLLED for (int treasure = 0; treasure < NUM_LANDMARKS; ++treasure) {
    const float squared = length_squared(offset(w, collector, treasure_body(treasure)));
    least = min(least, w.collected[treasure] ? LARGEST_FLOAT : squared);
  }
  return least < LARGEST_FLOAT ? sqrt(least) : 0.0f;
}

void score_collector(World& w, int collector, float team_reward) {
  int bumps = 0;
  UNROLLED for (int other = 0; other < NUM_COLLECTORS; ++other) {
    bumps += (other != collector) & (distance(w, collector, other) < 2.0f * COLLECTOR_RADIUS);
  }
  const float to_treasure = distance_to_treasure(w, collector);
  const float to_deposit = distance_to_deposit(w, collector);
  const float gap = w.holding[collector] == NOTHING ? to_treasure : to_deposit;
  w.reward[collector] = team_reward - BUMP_PENALTY * float(bumps) - ATTRACTION * gap;
  benchmark(w, collector, 0, w.holding[collector]);
}

// A deposit is drawn to the nearest collector that holds its type, or else to their middle.
void score_deposit(World& w, int deposit, float team_reward) {
  float least = LARGEST_FLOAT;
  Vec2 total = {};
  int carriers = 0;
  UNROLLED for (int collector = 0; collector < NUM_COLLECTORS; ++collector) {
    const Vec2 apart = offset(w, deposit, collector);
    const bool carries = w.holding[collector] == deposit - NUM_COLLECTORS;
    least = min(least, carries ? length_squared(apart) : LARGEST_FLOAT);
    total = total + apart;
    carriers += carries;
  }
  const float gap = carriers > 0 ? sqrt(least) : length(total) / float(NUM_COLLECTORS);
  w.reward[deposit] = team_reward - ATTRACTION * gap;
  benchmark(w, deposit, 0, carriers);
}

bool step(World& w) {
  move_bodies<TreasureMotor>(w);
  int successes = 0, lying = 0;
  for (int treasure = 0; treasure < NUM_LANDMARKS; ++treasure) {
    if (w.collected[treasure]) {
      respawn(w, treasure);
    } else {
      successes += pick_up(w, treasure);
    }
    lying += !w.collected[treasure];
  }
  for (int agent = 0; agent < NUM_COLLECTORS; ++agent) successes += deliver(w, agent);

  const float team_reward = TEAM_REWARD * float(successes);
  for (int agent = 0; agent < NUM_COLLECTORS; ++agent) score_collector(w, agent, team_reward);
  for (int agent = NUM_COLLECTORS; agent < NUM_AGENTS; ++agent) {
    score_deposit(w, agent, team_reward);
  }
  for (int agent = 0; agent < NUM_AGENTS; ++agent) benchmark(w, agent, 1, lying);
  return false;
}

void add_type(int type, bool seen, Report& report) {
  UNROLLED for (int index = 0; index < NUM_TYPES; ++index) report.add(one_hot(type, index), seen);
}

void add_load(const World& w, int agent, bool seen, Report& report) {
  add_type(w.holding[min(agent, NUM_COLLECTORS - 1)], seen & is_collector(agent), report);
}

void add_others(const World& w, int agent, Report& report) {
  using Others = Sight<0, NUM_AGENTS, AGENT_NEIGHBORS, true>;
  const Report room = Others::room_in_slots_of(4 + 2 * NUM_TYPES, report);
  Others::each_slot(w, agent, room, [&](int other, bool seen) {
    report.add(offset(w, agent, other), seen);
    report.add(velocity(w, other), seen);
    add_type(other - NUM_COLLECTORS, seen, report);
    add_load(w, other, seen, report);
  });
}

void add_treasures(const World& w, int agent, Report& report) {
  using Treasures = Sight<NUM_AGENTS, NUM_BODIES, LANDMARK_NEIGHBORS, true>;
  const Report room = Treasures::room_in_slots_of(2 + NUM_TYPES, report);
  const auto show = [&](int body, bool seen) {
    report.add(offset(w, agent, body), seen);
    add_type(w.treasure_type[max(body - NUM_AGENTS, 0)], seen, report);
  };
  const auto hidden = [&](int body) { return bool(w.collected[body - NUM_AGENTS]); };
  Treasures::each_slot(w, agent, room, show, hidden);
}

void observe(const World& w, int agent, Obs obs) {
  Report report{obs};
  report.add(position(w, agent));
  report.add(velocity(w, agent));
  if (is_collector(agent)) add_load(w, agent, true, report);
  add_others(w, agent, report);
  add_treasures(w, agent, report);
}
