// Observes normal draws, and a shuffle of every kind of array.

template <class Row>
void count_up(Row&& row, int size, int first = 0) {
  for (int i = 0; i < size; ++i) row[i] = first + i;
}

void reset(World& w) {
  w.standard = w.normal();
  w.scaled = w.normal(3, 0.5f);

  count_up(w.deck, 4);
  w.shuffle(w.deck);

  for (int row = 0; row < 3; ++row) count_up(w.rows[row], 2, 2 * row);
  w.shuffle(w.rows);

  count_up(w.part, 5);
  auto kept = copy(w.part);
  w.shuffle(kept, 3);
  w.part = kept;
  w.shuffle(w.part, 1);
  w.shuffle(w.part, 0);

  int local[3][2] = {{0, 1}, {2, 3}, {4, 5}};
  w.shuffle(local);
  for (int i = 0; i < 6; ++i) w.local[i] = local[i / 2][i % 2];

  w.each(2, [&](int hand) {
    count_up(w.hands[hand], 3);
    w.shuffle(w.hands[hand]);
    w.noise[hand] = w.normal();
  });
}

bool step(World&) { return true; }

void observe(const World& w, int, Obs obs) { obs[0] = w.standard; }
