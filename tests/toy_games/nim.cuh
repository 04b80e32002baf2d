void reset(World& w) { w.stones = 7; }

bool step(World& w) {
  w.stones = max(w.stones - (w.action[w.turn] + 1), 0);
  if (w.stones == 0) {
    w.reward[w.turn] = 1.0f;
    w.reward[1 - w.turn] = -1.0f;
  }
  w.turn = 1 - w.turn;
  return w.stones == 0;
}

bool acting(const World& w, int agent) { return agent == w.turn; }

bool legal(const World& w, int agent, int action) { return agent == w.turn && action < w.stones; }

void observe(const World& w, int agent, Obs obs) {
  obs[0] = u8(w.stones);
  obs[1] = agent == w.turn;
}

void observe_global(const World& w, GlobalState state) {
  state[0] = float(w.stones);
  state[1] = float(w.turn);
}
