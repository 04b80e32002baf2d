// SMAX with continuous actions: two chances, and a point near the unit in polar coordinates.

#include "smax.cuh"

enum { CHANCE_OF_NEW_TARGET, CHANCE_OF_MOVING, DISTANCE, ANGLE };

// The dead count too, as in the original. A tie goes to the lowest unit.
int attack_nearest(const World& w, int unit, Vec2 point) {
  int nearest = FIRST_ATTACK;
  float least = LARGEST_FLOAT;
  for (int i = 0; i < num_opponents(unit); ++i) {
    const int attack = is_ally(unit) ? FIRST_ATTACK + i : last_attack(unit) - i;
    const float distance = length_squared(position(w, target_of(unit, attack)) - point);
    nearest = distance < least ? attack : nearest;
    least = min(least, distance);
  }
  return nearest;
}

void follow_action(World& w, int unit) {
  const auto action = w.action[unit];
  const float angle = action[ANGLE] * 2.0f * PI;
  const Vec2 way = Vec2{cos(angle), sin(angle)} * action[DISTANCE];
  if (w.uniform(0.0f, 1.0f) < action[CHANCE_OF_MOVING]) {
    give_order(w, unit, way, NO_ATTACK);
  } else if (w.uniform(0.0f, 1.0f) < action[CHANCE_OF_NEW_TARGET]) {
    give_order(w, unit, {}, attack_nearest(w, unit, position(w, unit) + way));
  } else {
    give_order(w, unit, {}, w.attack[unit]);
  }
}
