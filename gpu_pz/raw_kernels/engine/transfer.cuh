// Moves fields between the batch's arrays and a tile. The arrays are padded to whole tiles.

// Most games keep an element's values for neighbouring envs side by side. Large and cooperative
// ones keep each env's elements together. Either way neighbouring threads touch neighbours. Calls
// move(place in the tile's field, place in the batch's array) for every UNITth value.
template <int SIZE, int UNIT, class Move>
void spread_stored(const Group& g, Move move) {
  if constexpr (!ENV_MAJOR) {
    spread_by_element<SIZE, LANES / UNIT>([&](int element, int unit) {
      move(element * TILE_PITCH + unit * UNIT, element * g.args.stride + g.first + unit * UNIT);
    });
  } else if constexpr (LANES == 1) {
    spread_by_element<SIZE>([&](int element, int) { move(element, g.first * SIZE + element); });
  } else {
    spread_by_env<SIZE>(g, [&](int lane, int element) {
      move(element * TILE_PITCH + lane, g.first * SIZE + (lane * SIZE + element));
    });
  }
}

// What one access moves: on the GPU, the values of several lanes, up to 16 bytes. A small field
// takes less, so that it does not leave all its work to one warp.
template <int SIZE, class T, class Stored>
constexpr int lanes_an_access() {
#ifdef __CUDACC__
  if (!ENV_MAJOR && same_type<T, Stored> && LANES >= 16) {
    const int bytes = SIZE * LANES * sizeof(T) > 4 * THREADS ? 16 : 4;
    return max<int>(bytes / sizeof(T), 1);
  }
#endif
  return 1;
}

template <int UNIT, class To, class From>
void move_lanes(To* to, const From* from) {
  if constexpr (UNIT == 1) {
    *to = To(*from);
  } else {
    struct alignas(UNIT * sizeof(To)) Words {
      u32 words[UNIT * sizeof(To) / 4];
    };
    *reinterpret_cast<Words*>(to) = *reinterpret_cast<const Words*>(from);
  }
}

template <int SIZE, class T, class Stored>
void load_field(const Group& g, T* field, const Stored* stored) {
  constexpr int UNIT = lanes_an_access<SIZE, T, Stored>();
  spread_stored<SIZE, UNIT>(g,
                            [&](int at, i64 from) { move_lanes<UNIT>(field + at, stored + from); });
}

template <int SIZE, class T, class Stored>
void store_field(const Group& g, const T* field, Stored* stored) {
  constexpr int UNIT = lanes_an_access<SIZE, T, Stored>();
  spread_stored<SIZE, UNIT>(g, [&](int at, i64 to) { move_lanes<UNIT>(stored + to, field + at); });
}

// For a parameter that all envs share.
template <int SIZE, class T, class Stored>
void load_uniform(T* field, const Stored* stored) {
  spread_by_element<1, SIZE>([&](int, int element) { field[element] = stored[element]; });
}

template <int SIZE, class T>
void clear_field(T* field) {
  spread_by_element<SIZE>([&](int element, int lane) { field[element * TILE_PITCH + lane] = T(); });
}

// For the lane's crew.
template <int SIZE, class T>
void clear_lane(T* field, int lane) {
  spread_over_crew(SIZE, [&](int element) { field[element * TILE_PITCH + lane] = T(); });
}

// Writes a field to an output shaped [env][SIZE], whose rows for this tile begin at `row`.
template <int SIZE, class T, class Output>
void write_field(const Group& g, const T* field, Output* output, i64 row) {
  Output* rows = output + row * SIZE;
  spread_by_env<SIZE>(g, [&](int lane, int element) {
    rows[lane * SIZE + element] = Output(field[element * TILE_PITCH + lane]);
  });
}
