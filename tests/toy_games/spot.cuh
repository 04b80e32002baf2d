void reset(World& w) { w.corner = w.integer(4); }

bool step(World& w) {
  w.reward[0] = w.action[0] == w.corner ? 1.0f : 0.0f;
  w.corner = w.integer(4);
  return false;
}

void observe(const World& w, int, Obs obs) {
  const int top = w.corner / 2 * SIDE / 2, left = w.corner % 2 * SIDE / 2;
  for (int row = top; row < top + SIDE / 2; ++row) {
    for (int column = left; column < left + SIDE / 2; ++column) obs[0][row][column] = 255;
  }
  obs[1][0][0] = u8(w.steps);
}
