constexpr int KEEPER = 0, LEAVE = 1;

int runners_left(const World& w) {
  int left = 0;
  for (int runner = 1; runner < NUM_AGENTS; ++runner) left += !w.gone[runner];
  return left;
}

void reset(World& w) {
  w.each(NUM_AGENTS, [&](int agent) { w.luck[agent] = w.uniform(0.0f, 1.0f); });
}

bool step(World& w) {
  w.each(NUM_AGENTS, [&](int agent) {
    if (agent != KEEPER && w.action[agent] == LEAVE) w.gone[agent] = true;
    w.luck[agent] = w.uniform(0.0f, 1.0f);
    w.reward[agent] = w.wage;
    w.played[agent] = w.action[agent];
  });
  return runners_left(w) == 0;
}

bool alive(const World& w, int agent) { return !w.gone[agent]; }

void observe(const World& w, int agent, Obs obs) {
  obs[0] = float(w.steps);
  obs[1] = agent == KEEPER ? float(runners_left(w)) : w.luck[agent];
  if (agent == KEEPER) obs[2] = w.luck[agent];
}
