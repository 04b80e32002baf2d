// The caller's tensors, read and written where they lie, and the blocks of rows that are worked on.

// A block's activations stay in the first cache from its inputs to its gradient.
constexpr int BLOCK = 48;
static_assert(BLOCK % TILE_ROWS == 0 && BLOCK % LANES == 0);

// Rows come in groups, such as the agents of an env.
struct Place {
  i64 group, member;
};

// Shaped [time, run, group, member, column]. Its steps are in elements, and a row's columns adjoin.
struct Table {
  void* data;
  i64 time_step, run_step, group_step, member_step;
};

// A number for each row of a block.
struct alignas(64) Column {
  float values[BLOCK];

  float& operator[](int row) { return values[row]; }
  float operator[](int row) const { return values[row]; }
  operator Matrix() { return {values, BLOCK}; }
};

template <class Job>
inline void each_row(const Job& job) {
  INDEPENDENT NOT_UNROLLED for (int row = 0; row < BLOCK; ++row) job(row);
}

template <class Term>
inline float sum_over_rows(const Term& term) {
  Column terms;
  each_row([&](int row) { terms[row] = term(row); });
  Floats sums = {};
  for (int row = 0; row < BLOCK; row += LANES) sums += vector_at(terms.values + row);
  return sum_of_lanes(sums);
}

// Some of one run's rows at one time, and their weights in a loss.
struct Block {
  i64 run, time;
  int count = 0;
  Place places[BLOCK];
  Column weight;

  Block(i64 run, i64 time) : run(run), time(time) {}

  template <class T>
  T* at(const Table& table, Place place) const {
    T* first = static_cast<T*>(table.data) + time * table.time_step + run * table.run_step;
    return first + place.group * table.group_step + place.member * table.member_step;
  }

  bool is_full() const { return count == BLOCK; }

  void add(Place place, float its_weight = 1.0f) {
    places[count] = place;
    weight[count++] = its_weight;
  }

  // Repeats the last row, with no weight, so that every loop has the same length.
  void fill_up() {
    for (int row = count; row < BLOCK; ++row) {
      places[row] = places[count - 1];
      weight[row] = 0.0f;
    }
  }

  float weighted_sum(const Column& terms) const {
    return sum_over_rows([&](int row) { return weight[row] * terms[row]; });
  }

  // Each of the table's columns becomes a row of the matrix, so that vectors run across the block.
  template <class T>
  void read(const Table& table, int columns, Matrix to) const {
    const T* rows[BLOCK];
    for (int row = 0; row < BLOCK; ++row) rows[row] = at<T>(table, places[row]);
    for (int column = 0; column < columns; ++column) {
      each_row([&](int row) { to[column][row] = float(rows[row][column]); });
    }
  }

  template <class T>
  void write(Matrix from, int columns, const Table& table) const {
    for (int column = 0; column < columns; ++column) {
      for (int row = 0; row < count; ++row) {
        at<T>(table, places[row])[column] = T(from[column][row]);
      }
    }
  }
};
