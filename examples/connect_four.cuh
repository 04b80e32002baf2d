// Two players drop discs into a standing board, whose row 0 is the top. Four in a line win.

constexpr int LINE = 4;
constexpr int EMPTY = 0;

int disc_of(int player) { return player + 1; }

void reset(World&) {}

bool acting(const World& w, int agent) { return agent == w.turn; }

// The end of the game changes nothing here: the original goes on showing the open columns.
bool legal(const World& w, int agent, int column) {
  return agent == w.turn && w.board[0][column] == EMPTY;
}

int landing_row(const World& w, int column) {
  int row = ROWS - 1;
  while (row > 0 && w.board[row][column] != EMPTY) --row;
  return row;
}

// How many discs like the one at (row, column) follow it in one direction.
int run_from(const World& w, int row, int column, int down, int right) {
  int count = 0;
  for (int r = row + down, c = column + right; r >= 0 && r < ROWS && c >= 0 && c < COLUMNS;
       r += down, c += right) {
    if (w.board[r][c] != w.board[row][column]) break;
    ++count;
  }
  return count;
}

bool completes_line(const World& w, int row, int column) {
  const auto along = [&](int down, int right) {
    const int others =
        run_from(w, row, column, down, right) + run_from(w, row, column, -down, -right);
    return others + 1 >= LINE;
  };
  return along(0, 1) || along(1, 0) || along(1, 1) || along(1, -1);
}

bool step(World& w) {
  const int mover = w.turn, column = w.action[mover], row = landing_row(w, column);
  w.board[row][column] = i8(disc_of(mover));
  w.turn = 1 - mover;

  const bool won = completes_line(w, row, column), full = w.steps == ROWS * COLUMNS;
  if (won) {
    w.reward[mover] = 1.0f;
    w.reward[w.turn] = -1.0f;
  }
  return won || full;
}

// Plane 0 has the player's own discs, and plane 1 the other's.
void observe(const World& w, int agent, Obs obs) {
  for (int row = 0; row < ROWS; ++row) {
    for (int column = 0; column < COLUMNS; ++column) {
      obs[row][column][0] = w.board[row][column] == disc_of(agent);
      obs[row][column][1] = w.board[row][column] == disc_of(1 - agent);
    }
  }
}
