constexpr int FRAMES = 4, PIXELS = SIDE * SIDE;

void run_program(World& w, int action) {
  for (int line = 0; line < SIDE; ++line) {
    for (int left = (w.ram[line] + action) % 3; left >= 0; --left) {
      w.clock = w.clock * 1664525u + 1013904223u;
      w.ram[w.clock >> 25] ^= u8(w.clock >> 8);
    }
    w.strokes[line] = w.ram[line] % SIDE;
  }
  ++w.visits[w.clock % 37];
  w.luck[0] = w.integer(1 << 30);
}

void reset(World& w) {
  w.ram[w.integer(128)] ^= u8(w.integer(256));
  run_program(w, 0);
}

bool step(World& w) {
  run_program(w, w.action[0]);
  return w.clock % 16 == 0;
}

void follow_up(World& w) {
  w.each(PIXELS, [&](int i) {
    const int line = i / SIDE, x = i % SIDE;
    w.canvas[line][x] = x <= w.strokes[line] ? w.ram[line] : 0;
  });
  w.once([&] { w.newest = (w.newest + 1) % FRAMES; });
  w.each(PIXELS, [&](int i) {
    const int line = i / SIDE, x = i % SIDE;
    w.frames[w.newest][line][x] = max<u8>(w.canvas[line][x], w.canvas[(line + 1) % SIDE][x]);
  });
  w.each(SIDE, [&](int line) { w.lit[line] |= w.strokes[line] == 0; });
  const int drawn_by_all = w.integer(1 << 30);
  w.once([&] {
    w.reward[0] = w.frames[w.newest][0][0] / 255.0f;
    w.luck[1] = drawn_by_all;
    w.luck[2] = w.integer(1 << 30);
  });
}

void observe(const World& w, int, Obs obs, Share share) {
  for (int age = 0; age < FRAMES; ++age) {
    const auto frame = w.frames[(w.newest + 1 + age) % FRAMES];
    share.each(PIXELS, [&](int i) { obs[age][i / SIDE][i % SIDE] = frame[i / SIDE][i % SIDE]; });
  }
}
