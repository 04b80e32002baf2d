void reset(World&) {}

bool acting(const World& w, int agent) { return agent == w.steps % 2; }

bool legal(const World& w, int, int square) { return w.board[square] == 0; }

bool has_line(const World& w, int mark) {
  const auto line = [&](int first, int gap) {
    return w.board[first] == mark && w.board[first + gap] == mark &&
           w.board[first + 2 * gap] == mark;
  };
  bool found = line(0, 4) || line(2, 2);
  for (int i = 0; i < 3; ++i) found |= line(3 * i, 1) || line(i, 3);
  return found;
}

bool step(World& w) {
  const int next = w.steps % 2, mover = 1 - next;
  w.board[w.action[mover]] = i8(mover + 1);
  const bool won = has_line(w, mover + 1), full = w.steps == 9;
  if (won) {
    w.reward[mover] = w.prize;
    w.reward[next] = -w.prize;
  }
  return won || full;
}

void observe(const World& w, int agent, Obs obs) {
  for (int square = 0; square < 9; ++square) {
    obs[square / 3][square % 3][0] = w.board[square] == agent + 1;
    obs[square / 3][square % 3][1] = w.board[square] == 2 - agent;
  }
}
