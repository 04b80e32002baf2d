// SMAX with discrete actions: move, stop, or attack an opponent.

#include "smax.cuh"

void follow_action(World& w, int unit) { give_discrete_order(w, unit, w.action[unit]); }

bool legal(const World& w, int unit, int action) {
  if (action >= FIRST_ATTACK) return can_reach(w, unit, target_of(unit, action));
  return action == STOP || lives(w, unit);
}
