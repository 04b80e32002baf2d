// Moves fields between the batch's arrays and a tile. The arrays are padded to whole tiles.

// Small worlds keep an element's values for neighbouring envs side by side. Large ones, with one
// env to a tile, keep each env's elements together. Either way neighbouring threads touch
// neighbours.
template <int SIZE>
i64 stored_at(const Group& g, int element, int lane) {
  return ENV_MAJOR ? g.first * SIZE + element : element * g.args.stride + g.first + lane;
}

template <int SIZE, class T, class Stored>
void load_field(const Group& g, T* field, const Stored* stored) {
  spread_by_element<SIZE>([&](int element, int lane) {
    field[element * LANES + lane] = stored[stored_at<SIZE>(g, element, lane)];
  });
}

template <int SIZE, class T, class Stored>
void store_field(const Group& g, const T* field, Stored* stored) {
  spread_by_element<SIZE>([&](int element, int lane) {
    stored[stored_at<SIZE>(g, element, lane)] = Stored(field[element * LANES + lane]);
  });
}

// For a parameter that all envs share.
template <int SIZE, class T, class Stored>
void load_uniform(T* field, const Stored* stored) {
  spread_by_element<1, SIZE>([&](int, int element) { field[element] = stored[element]; });
}

template <int SIZE, class T>
void clear_field(T* field) {
  spread_by_element<SIZE>([&](int element, int lane) { field[element * LANES + lane] = T(); });
}

// For whoever runs the lane's rules: one thread, or a cooperating block.
template <int SIZE, class T>
void clear_lane(T* field, int lane) {
  if constexpr (COOPERATIVE) {
    clear_field<SIZE>(field);
  } else {
    for (int element = 0; element < SIZE; ++element) field[element * LANES + lane] = T();
  }
}

// Writes a field to an output shaped [env][SIZE], whose rows for this tile begin at `row`.
template <int SIZE, class T, class Output>
void write_field(const Group& g, const T* field, Output* output, i64 row) {
  Output* rows = output + row * SIZE;
  spread_by_env<SIZE>(g, [&](int lane, int element) {
    rows[lane * SIZE + element] = Output(field[element * LANES + lane]);
  });
}
