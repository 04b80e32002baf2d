// What an agent's action does to the joystick or the paddle.

#include "console.cuh"

// From this bit on, an input says by how much a paddle turns less than it can.
constexpr int SHORTFALL = 16;

bool has_fire(const World& w) {
  bool found = false;
  for (const int input : w.inputs) found |= input == FIRE;
  return found;
}

// A continuous action is how far the stick is pushed, at what angle, and how hard FIRE is pressed.
template <class AnyWorld, class Action>
u32 input_of(const AnyWorld& w, Action action) {
  if constexpr (!CONTINUOUS) {
    return w.inputs[action];
  } else {
    const float least = w.continuous_action_threshold, radius = action[0];
    const float x = radius * cos(action[1]), y = radius * sin(action[1]);
    const bool fires = action[2] > least;
    if (fires && !has_fire(w)) return 0;
    const u32 shortfall = RESISTANCE_A_FRAME - int(radius * RESISTANCE_A_FRAME);
    return (x < -least) * LEFT | (x > least) * RIGHT | (y < -least) * DOWN | (y > least) * UP |
           fires * FIRE | shortfall << SHORTFALL;
  }
}

// A frame turns the paddle all the way, so a gentler turn starts from further back.
void hold_paddle_back(World& w, u32 input) {
  if (!CONTINUOUS || !has_paddles(w)) return;
  const int shortfall = input >> SHORTFALL;
  w.chips[RESISTANCE] += input & LEFT ? -shortfall : input & RIGHT ? shortfall : 0;
}
