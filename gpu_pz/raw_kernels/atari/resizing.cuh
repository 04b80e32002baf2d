// Shrinks the pooled screen with the bits of OpenCV's area resize: weighted sums along each row,
// and then down. The tables are from envs/_atari/stacking.py.

#include "pooling.cuh"

constexpr int IMAGE_ROW = IMAGE_WIDTH * CHANNELS, IMAGE_SIZE = IMAGE_HEIGHT * IMAGE_ROW;

bool needs_resizing(const World& w, int y) {
  u32 changed = w.pooled_sources & EVERY_ROW;
  NOT_UNROLLED for (int row = w.first_row[y]; row <= w.last_row[y]; ++row) {
    changed |= has_changed(w, 0, row) | has_changed(w, 1, row);
  }
  return changed;
}

// A function from the screen's column at which a pixel of row `y` begins, to that pixel.
// ROW_TAPS is enough for a screen of any height, and taps past the last row have no weight.
template <int TAPS = ROW_TAPS>
auto area_means(const World& w, int channel, int y) {
  int rows[TAPS];
  float weights[TAPS];
  for (int tap = 0; tap < TAPS; ++tap) {
    rows[tap] = pooled_row(channel, min(w.first_row[y] + tap, int(w.last_row[y])));
    weights[tap] = w.row_weights[y][tap];
  }
  const float scale = w.area_finish[0], bias = w.area_finish[1];
  return [=, pooled = w.pooled_rows, column_weights = w.column_weights](int column) {
    const auto along = [&](int tap) {
      float sum = pooled[rows[tap] + column] * column_weights[0][column];
      for (int i = 1; i < COLUMN_TAPS; ++i) {
        sum += pooled[rows[tap] + column + i] * column_weights[i][column];
      }
      return sum * weights[tap];
    };
    float sum = along(0);
    for (int tap = 1; tap < TAPS; ++tap) sum += along(tap);
    // Adding this leaves the nearest whole number in a float's low bits, and halves go to even.
    constexpr float ROUNDER = 8388608.0f;
    return bit_cast<u32>(sum * scale + bias + ROUNDER);
  };
}

template <class Image>
void resize_row(World& w, Image image, int channel, int y) {
#ifdef __CUDACC__
  const auto mean_from = area_means(w, channel, y);
  const auto pixel = [&](int x) { return mean_from(w.first_column[x]); };
#else
  // A mean from every column is twice the work, but in whole vectors.
  u32 means[WIDTH];
  const auto take_means = [&](auto mean_from) {
    for (int column = 0; column < WIDTH; ++column) means[column] = mean_from(column);
  };
  if (w.row_weights[y][ROW_TAPS - 1] == 0.0f) {
    take_means(area_means<ROW_TAPS - (ROW_TAPS > 1)>(w, channel, y));
  } else {
    take_means(area_means(w, channel, y));
  }
  const auto pixel = [&](int x) { return means[w.first_column[x]]; };
#endif
  w.each(IMAGE_WIDTH, [&](int x) { image[y * IMAGE_ROW + x * CHANNELS + channel] = u8(pixel(x)); });
}
