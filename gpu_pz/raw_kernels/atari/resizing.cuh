// Shrinks the pooled screen with the bits of OpenCV's area resize: weighted sums along each row,
// and then down. The tables are from envs/_atari/stacking.py.

#include "pooling.cuh"

constexpr int IMAGE_ROW = IMAGE_WIDTH * CHANNELS, IMAGE_SIZE = IMAGE_HEIGHT * IMAGE_ROW;

// An image's last rows may count some past the screen's end, with no weight.
int source_row(const World& w, int y, int tap) { return min(w.first_row[y] + tap, HEIGHT - 1); }

bool needs_resizing(const World& w, int y) {
  u32 changed = w.pooled_sources & EVERY_ROW;
  for (int tap = 0; tap < ROW_TAPS; ++tap) {
    const int row = source_row(w, y, tap);
    changed |= has_changed(w, 0, row) | has_changed(w, 1, row);
  }
  return changed;
}

// A function from the screen's column at which a pixel of row `y` begins, to that pixel.
auto area_means(const World& w, int channel, int y) {
  int rows[ROW_TAPS];
  float weights[ROW_TAPS];
  for (int tap = 0; tap < ROW_TAPS; ++tap) {
    rows[tap] = pooled_row(channel, source_row(w, y, tap));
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
    for (int tap = 1; tap < ROW_TAPS; ++tap) sum += along(tap);
    // Adding this leaves the nearest whole number in a float's low bits, and halves go to even.
    constexpr float ROUNDER = 8388608.0f;
    return bit_cast<u32>(sum * scale + bias + ROUNDER);
  };
}

template <class Image>
void resize_row(World& w, Image image, int channel, int y) {
  const auto mean_from = area_means(w, channel, y);
#ifdef __CUDACC__
  const auto pixel = [&](int x) { return mean_from(w.first_column[x]); };
#else
  // A mean from every column is twice the work, but in whole vectors.
  u32 means[WIDTH];
  for (int column = 0; column < WIDTH; ++column) means[column] = mean_from(column);
  const auto pixel = [&](int x) { return means[w.first_column[x]]; };
#endif
  w.each(IMAGE_WIDTH, [&](int x) { image[y * IMAGE_ROW + x * CHANNELS + channel] = u8(pixel(x)); });
}
