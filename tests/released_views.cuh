// Valid in release 0.1.0, where assigning one view to another moved it. No state changes in `step`.

template <class Row>
float gap(Row a, Row b) {
  return a[0] - b[0];
}

template <class Row>
float later(Row a, Row b) {
  if (b[0] > a[0]) a = b;  // Moves.
  return a[1];
}

void reset(World& w) {
  for (int i = 0; i < 6; ++i) w.rows[i / 2][i % 2] = 10 + i;
  for (int i = 0; i < 2; ++i) w.a[i] = 1 + i, w.b[i] = 3 + i;
}

bool step(World& w) {
  auto best = w.rows[0];
  for (int i = 1; i < 3; ++i) {
    if (w.rows[i][0] > best[0]) best = w.rows[i];  // Moves.
  }
  auto from = w.a;
  if (w.env_index % 2) from = w.b;  // Moves.
  auto paid = w.a;
  paid = w.reward;  // Moves.
  paid[1] = 7;
  w.found[0] = best[1];
  w.found[1] = from[0];
  w.found[2] = later(w.a, w.rows[1]);
  w.found[3] = gap(w.rows[0], w.b) + gap(w.reward, w.a);
  return false;
}

void observe(const World& w, int, Obs obs) {
  auto seen = w.rows[0];
  seen = w.rows[1];  // Moves.
  auto out = obs[0];
  out[0] = seen[0];
  out = obs[1];  // Moves.
  out[1] = seen[1];
}
