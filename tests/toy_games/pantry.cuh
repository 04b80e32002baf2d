void reset(World& w) {
  for (int i = 0; i < 3; ++i) w.recipe[i] = w.integer(2);
}

bool step(World& w) {
  for (int cook = 0; cook < NUM_AGENTS; ++cook) {
    for (int i = 0; i < 3; ++i) {
      w.switches[cook][i] = w.action[cook][i];
      w.reward[cook] += w.action[cook][i] == w.recipe[i];
    }
  }
  reset(w);
  return false;
}

void observe(const World& w, int cook, Obs obs) {
  for (int i = 0; i < 3; ++i) {
    obs.shelf[0][i] = w.switches[cook][i];
    obs.shelf[1][i] = w.switches[1 - cook][i];
    obs.recipe[i] = w.recipe[i];
  }
  obs.cook = cook;
  obs.cooks().steps = w.steps;
}
