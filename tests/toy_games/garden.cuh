// A row of a large field and a small field have one type here.
template <class Pair>
void pour(Pair from, Pair to) {
  to[0] += from[0];
  to[1] += 1.0f;
}

// Not the hook, since the Spec does not say so.
void follow_up(World& w) { w.can[0] += 1.0f; }

void reset(World& w) {
  for (int agent = 0; agent < NUM_AGENTS; ++agent) w.place[agent] = w.integer(PLOTS);
}

bool step(World& w) {
  follow_up(w);
  for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    const int place = w.place[agent] = (w.place[agent] + w.action[agent] + PLOTS - 1) % PLOTS;
    pour(w.can, w.water[place]);
    w.dew[place] = w.water[place][0];
  }
  for (int agent = 0; agent < NUM_AGENTS; ++agent) w.reward[agent] = w.dew[w.place[agent]];
  return false;
}

void observe(const World& w, int agent, Obs obs) { assign(obs, vec2(w.water[w.place[agent]])); }
