// Every hook reads fields in place, which `step` and `follow_up` both write.

void reset(World& w) {
  w.fuel[w.integer(BRICKS)] += 1;
  w.heat[0] = 1 + w.integer(3);
}

bool step(World& w) {
  if (w.say) printf("step %d\n", w.env_index);
  for (int agent = 0; agent < NUM_AGENTS; ++agent) w.heat[w.integer(BRICKS)] += w.action[agent];
  for (int i = 0; i < BRICKS; ++i) w.before[i] = w.heat[i];
  assert(w.env_index != w.fail_in_step);
  return w.integer(4) == 0;
}

void follow_up(World& w) {
  if (w.say) printf("follow up %d\n", w.env_index);
  w.each(BRICKS, [&](int i) {
    if (w.say && i == BRICKS - 1) printf("last brick %d\n", w.env_index);
    assert(w.env_index != w.fail_in_follow_up || i != 7);
    if (w.steps) w.heat[i] += w.before[(i + 1) % BRICKS] % 2;
    if (w.heat[i] % 2) atomic_add(w.odd, 1);
  });
  w.once([&] {
    w.reward[0] = w.odd;
    w.out[1] |= w.odd % 5 == 4;
  });
}

bool alive(const World& w, int agent) { return !w.out[agent]; }

bool legal(const World& w, int, int action) { return action != 1 + w.heat[1] % 2; }

void prepare(World& w) {
  for (int i = 0; i < BRICKS; ++i) w.before[i] = w.heat[i] + w.fuel[i];
}

void observe(const World& w, int agent, Obs obs, Share share) {
  share.each(BRICKS, [&](int i) { obs[i] = w.before[i] + agent; });
}
