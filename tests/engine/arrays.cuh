// Each way to copy, compare and walk through arrays writes a row of `out`, or one of `facts`.

template <class A>
int sum(const A& array) {
  int total = 0;
  for (const auto& row : array) {
    for (auto value : row) total += value;
  }
  return total;
}

void reset(World& w) {
  w.pos = {1, w.env_index};
  w.grid = {{10, 11}, {20, 21}, {30, 31}};
}

void assign_in_every_way(World& w) {
  w.prev = w.pos;
  w.prev[1] = 9;
  w.out[0] = w.grid[1];
  w.out[1] = w.table[1];
  w.out[2] = w.setting;
  const int local[2] = {7, 8};
  w.out[3] = local;
  w.out[4] = w.out[5] = w.pos;
  w.out[5] = w.out[5];
  w.out[5] = {w.out[5][1], w.out[5][0]};
  w.out[6] = w.env_index % 2 ? w.grid[0] : w.grid[2];
  (w.env_index % 2 ? w.out[7] : w.out[8]) = w.grid[0];
  w.out[9].fill(4);
  auto view = w.out[10];
  view = copy(w.grid[2]);
}

void keep_copies(World& w) {
  auto old = copy(w.grid[0]);
  const auto whole = copy(w.grid);
  w.grid[0] = w.grid[1];
  w.out[11] = old;
  w.out[12] = whole[0];
  auto twin = old;
  twin[0] = 5;
  old = w.table[0];
  w.out[13] = twin;
  w.out[14] = old;
  assign(old, Vec2{2, 3});
  w.out[15] = old;
  auto row = copy(w.table)[1];
  for (auto& value : row) value += 1;
  w.out[16] = row;
  row = {6, 6};
  w.shuffle(row);
  swap(row, w.out[17]);
  w.grid = whole;
  swap(w.grid[0], w.grid[2]);
  swap(w.grid[1][0], w.grid[1][1]);
}

bool step(World& w) {
  assign_in_every_way(w);
  keep_copies(w);
  w.cube.fill(1);
  for (auto& plane : w.cube) {
    for (auto& row : plane) row[2] += 1;
  }
  for (auto& row : w.cube[1]) row = {3, 4, 5};

  const u8 local[2] = {7, 8};
  w.facts = {w.out[4] == w.pos, w.prev != w.pos,        w.out[1] == w.table[1],
             local == w.out[3], copy(w.grid) == w.grid, w.out[3] != local,
             w.grid == w.table, sum(w.grid) == 123,     sum(copy(w.table)) == 15};
  if (w.action[0] == 1) copy(w.pos).fill(copy(w.grid[0])[w.action[0] + 1]);
  return false;
}

void observe(const World& w, int, Obs obs) {
  obs = w.table;
  obs[1] = w.prev;
  obs[2] = {w.steps, 0.5f};
}
