constexpr u32 TOP = 1u << (BITS - 1);

void reset(World& w) { w.coin = TOP + 1024u * w.integer(2); }

bool step(World& w) {
  for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    w.reward[agent] = w.action[agent] == (w.coin > TOP);
    w.top[agent] = TOP;
  }
  reset(w);
  return false;
}

void observe(const World& w, int, Obs obs) { obs[1][1] = w.coin; }
