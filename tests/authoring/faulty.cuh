// A small cooperative game. The parameter `fault` plants one mistake, so that all share a build.

bool alive(const World& w, int agent) {
  return agent > 0 || w.steps < 3 || (w.fault == RETURNS_TO_LIFE && w.steps > 3);
}

void reset(World& w) {
  w.each(NUM_AGENTS, [&](int i) { w.score[i] = w.integer(10); });
}

int carried_over(const World& w) {
  static int calls = 0, previous_env = 0;
  const int before = w.env_index == 0 ? 0 : previous_env;
  previous_env = int(w.env_index);
  if (w.fault == COUNTS_CALLS) return ++calls % 1009;
  return w.fault == READS_ANOTHER_ENV && before + 1 == w.env_index;
}

bool step(World& w) {
  if (w.fault == WRITES_OUTSIDE_EACH) w.looks = 1;
  if (w.fault != READS_OLD_SCRATCH) w.once([&] { w.bonus = 0; });
  w.each(NUM_AGENTS, [&](int i) {
    const int from = w.fault == READS_A_NEIGHBOUR ? (i + 1) % NUM_AGENTS : i;
    const int to = w.fault == BAD_INDEX && w.steps == 4 ? i + 1 : i;
    w.score[to] = (w.score[from] + w.action[i]) % 10;
    w.reward[i] = float(w.action[i] + (w.bonus == 0 ? 0 : 1));
  });
  w.once([&] {
    w.reward[1] += float(carried_over(w));
    if (w.fault == STATE_OUT_OF_BOUNDS) w.looks = -1;
    if (w.fault == NAN_REWARD && w.steps == 2) w.reward[2] = sqrt(-1.0f);
#ifdef __CUDACC__
    w.reward[1] += float(w.fault == DIFFERS_ON_THE_GPU);
#endif
  });
  return false;
}

void prepare(World& w) {
  w.once([&] {
    w.bonus = 0;
    if (w.fault == PREPARE_CHANGES_STATE) ++w.looks;
  });
}

void observe(const World& w, int agent, Obs obs, Share share) {
  if (w.fault == OBSERVE_WRITES) w.looks = 7;
  share.once([&] {
    obs[0] = float(w.score[agent] + (w.fault == OUTSIDE_THE_SPACE && w.steps == 5 ? 10 : 0));
    if (w.fault == SHARES_OVERLAP && agent > 0) obs[1] = 2.0f;
  });
  if (agent > 0 || w.fault == WRITES_PADDING) share.once([&] { obs[1] = 1.0f; });
  if (w.fault == WRITES_OUTSIDE_ITS_SHARE && agent > 0) obs[1] += 1.0f;
  if (w.fault == OVERWRITES_A_LOOP && agent > 0) {
    share.each(3, [&](int i) {
      if (i == 2) obs[1] = 1.0f;
    });
    share.once([&] { obs[1] = 2.0f; });
  }
}
