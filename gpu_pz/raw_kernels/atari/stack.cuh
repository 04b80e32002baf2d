// The last few images, as a ring in `w.images`.

#include "resizing.cuh"

// An episode's first image has black ones before it.
void add_image(World& w, bool is_first) {
  const auto last = w.images[w.newest_image];
  const int place = (w.newest_image + 1) % STACK_SIZE;
  auto image = w.images[place];
  if (is_first) {
    for (auto& older : w.images) w.each(IMAGE_SIZE, [&](int i) { older[i] = 0; });
  } else if (STACK_SIZE > 1) {
    w.each(IMAGE_SIZE, [&](int i) { image[i] = last[i]; });
  }
  const u32 sources = w.pooled_sources & ANY_SOURCE;
  NOT_UNROLLED for (int channel = 0; channel < CHANNELS && sources; ++channel) {
    int next_row = 0;
    NOT_UNROLLED for (int y = 0; y < IMAGE_HEIGHT; ++y) {
      if (!needs_resizing(w, y)) continue;
      next_row = max(next_row, int(w.first_row[y]));
      while (next_row <= w.last_row[y]) pool_row(w, sources, channel, next_row++);
      resize_row(w, image, channel, y);
    }
  }
  w.once([&] { w.newest_image = u8(place); });
}

// An image is flat in the ring, and has rows and perhaps channels in an observation.
template <class Image>
u8& value_at(Image image, int i) {
  if constexpr (CHANNELS == 1) {
    return image[i / IMAGE_WIDTH][i % IMAGE_WIDTH];
  } else {
    return image[i / IMAGE_ROW][i % IMAGE_ROW / CHANNELS][i % CHANNELS];
  }
}

// Oldest first.
template <class Images>
void observe_stack(const World& w, Images obs, Share& share) {
  for (int age = 0; age < STACK_SIZE; ++age) {
    const auto image = w.images[(w.newest_image + 1 + age) % STACK_SIZE];
#ifdef __CUDACC__
    share.each(IMAGE_SIZE, [&](int i) { value_at(obs[age], i) = image[i]; });
#else
    // g++ does not see a copy in that loop. Here both lie in one piece.
    share.once([&] { __builtin_memcpy(&value_at(obs[age], 0), &image[0], IMAGE_SIZE); });
#endif
  }
}
