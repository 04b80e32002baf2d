// What every part of SMAX asks of a unit. Allies come first, then enemies.

constexpr int NUM_UNITS = NUM_ALLIES + NUM_ENEMIES;

// The discrete actions. From FIRST_ATTACK on, each names an opponent.
enum { NORTH, EAST, SOUTH, WEST, STOP, FIRST_ATTACK };
constexpr int NO_ATTACK = 0;

constexpr bool is_ally(int unit) { return unit < NUM_ALLIES; }
constexpr int num_opponents(int unit) { return is_ally(unit) ? NUM_ENEMIES : NUM_ALLIES; }

// Enemies count backwards, so that both sides find their own team first.
constexpr int counted_by(int unit, int index) {
  return is_ally(unit) ? index : NUM_UNITS - 1 - index;
}

constexpr int target_of(int unit, int attack) {
  return counted_by(unit, NUM_UNITS - num_opponents(unit) + attack - FIRST_ATTACK);
}

constexpr int last_attack(int unit) { return FIRST_ATTACK + num_opponents(unit) - 1; }

Vec2 position(const World& w, int unit) { return vec2(w.position[unit]); }
bool lives(const World& w, int unit) { return w.health[unit] > 0.0f; }

float health_share(const World& w, int unit) {
  return w.health[unit] / w.unit_type_health[w.unit_type[unit]];
}

bool is_near(const World& w, int unit, int other, float range) {
  return length_squared(position(w, other) - position(w, unit)) < range * range;
}

bool can_see(const World& w, int unit, int other) {
  const float range = w.unit_type_sight_ranges[w.unit_type[unit]];
  return lives(w, unit) & lives(w, other) & is_near(w, unit, other, range);
}

bool can_reach(const World& w, int unit, int other) {
  const float range = w.unit_type_attack_ranges[w.unit_type[unit]];
  return lives(w, unit) & lives(w, other) & is_near(w, unit, other, range);
}

// What a unit does for a whole step. Both parts stay in the state, since others observe them.
void give_order(World& w, int unit, Vec2 heading, int attack) {
  assign(w.heading[unit], heading);
  w.attack[unit] = attack;
}

void give_discrete_order(World& w, int unit, int action) {
  const int east = (action == EAST) - (action == WEST),
            north = (action == NORTH) - (action == SOUTH);
  give_order(w, unit, {float(east), float(north)}, action >= FIRST_ATTACK ? action : NO_ATTACK);
}
