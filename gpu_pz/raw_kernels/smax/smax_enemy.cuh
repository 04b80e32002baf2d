// SMAX's scripted enemy. It acts only on what it can see.

// One of the unit's attacks whose target passes the test, at random, or NO_ATTACK.
template <class Test>
int random_attack(World& w, int unit, Test passes) {
  int count = 0;
  for (int attack = FIRST_ATTACK; attack <= last_attack(unit); ++attack) count += passes(attack);
  if (count == 0) return NO_ATTACK;
  int attack = FIRST_ATTACK;
  for (int skip = w.integer(count); !passes(attack) || skip-- > 0;) ++attack;
  return attack;
}

template <class Test>
int closest_attack(const World& w, int unit, Test passes) {
  int closest = NO_ATTACK;
  float least = LARGEST_FLOAT;
  for (int attack = FIRST_ATTACK; attack <= last_attack(unit); ++attack) {
    const float distance = length_squared(position(w, target_of(unit, attack)) - position(w, unit));
    const bool closer = passes(attack) & (distance < least);
    closest = closer ? attack : closest;
    least = closer ? distance : least;
  }
  return closest;
}

// A tie goes to the earlier action.
int move_along(Vec2 way) {
  const float best = max(abs(way.x), abs(way.y));
  return way.y == best ? NORTH : way.x == best ? EAST : -way.y == best ? SOUTH : WEST;
}

// It keeps to one target while it can. With none in range it chases any that it sees, and otherwise
// makes for its destination.
int scripted_action(World& w, int unit) {
  if (!lives(w, unit)) return STOP;
  const auto seen = [&](int attack) { return can_see(w, unit, target_of(unit, attack)); };
  const auto in_range = [&](int attack) {
    return seen(attack) & can_reach(w, unit, target_of(unit, attack));
  };
  if (w.enemy_shoots) {
    if (w.attack[unit] >= FIRST_ATTACK && in_range(w.attack[unit])) return w.attack[unit];
    const int attack = w.enemy_attacks_at_random ? random_attack(w, unit, in_range)
                                                 : closest_attack(w, unit, in_range);
    if (attack != NO_ATTACK) return attack;
  }
  const int chased = random_attack(w, unit, seen);
  const Vec2 goal = chased == NO_ATTACK ? vec2(w.destination[unit - NUM_ALLIES])
                                        : position(w, target_of(unit, chased));
  return move_along(goal - position(w, unit));
}

// The point opposite its start, which takes it through the middle of the map.
void choose_destination(World& w, int enemy) {
  assign(w.destination[enemy], Vec2{w.map_width, w.map_height} - position(w, NUM_ALLIES + enemy));
}
