// simple_line: the agents space themselves evenly from one landmark to the other.

#include "mpe_places.cuh"

constexpr int START = NUM_AGENTS, END = START + 1;
constexpr float LINE_LENGTH = 1.25f;
constexpr float TURN = 5.0f * PI / 180.0f;

// The line is turned until its end is on the screen. Near some diagonal it always is.
void reset(World& w) {
  scatter(w, 0, NUM_AGENTS, 1.0f);
  scatter(w, START, END, 0.25f);
  const float first_angle = w.uniform(0.0f, 2.0f * PI);
  for (int turns = 0;; ++turns) {
    const float angle = first_angle + float(turns) * TURN;
    const Vec2 end = position(w, START) + Vec2{cos(angle), sin(angle)} * LINE_LENGTH;
    if (abs(end.x) < 1.0f && abs(end.y) < 1.0f) return assign(w.position[END], end);
  }
}

bool step(World& w) {
  move_bodies(w);
  const Vec2 spacing = offset(w, START, END) * (1.0f / max(NUM_AGENTS - 1, 1));
  return score_places(w, [&](int place) { return position(w, START) + spacing * float(place); });
}
