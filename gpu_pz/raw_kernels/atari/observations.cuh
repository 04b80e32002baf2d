// What the agent sees: the stack, the last screen, or RAM.

#include "stack.cuh"

// PettingZoo's grey screens have a last axis of 1.
u8& grey_at(u8& pixel) { return pixel; }

template <class Channels>
u8& grey_at(Channels pixel) {
  return pixel[0];
}

template <class Picture>
void observe_screen(const World& w, Picture obs, Share& share) {
  const auto palette = w.palette;
  for (int row = 0; row < w.console[HEIGHT]; ++row) {
    const u32* words = newest_row(w, row);
    if constexpr (OBS_TYPE == AS_RGB) {
      const auto number = shades_of(w, words, [](u32 colour) { return colour; });
      share.each(WIDTH, [&](int x) {
        const auto colour = palette[number(x)];
        obs[row][x] = {colour[0], colour[1], colour[2]};
      });
    } else {
      const auto grey = shades_of(w, words, [&](u32 colour) { return palette[colour][GREY]; });
      share.each(WIDTH, [&](int x) { grey_at(obs[row][x]) = grey(x); });
    }
  }
}

template <class Bytes>
void observe_ram(const World& w, Bytes obs, Share& share) {
  share.each(RAM_BYTES, [&](int i) { obs[i] = w.ram[i]; });
}

template <class Any>
void observe_as_asked(const World& w, Any obs, Share& share) {
  if constexpr (OBS_TYPE == AS_STACK) {
    observe_stack(w, obs, share);
  } else if constexpr (OBS_TYPE == AS_RAM) {
    observe_ram(w, obs, share);
  } else {
    observe_screen(w, obs, share);
  }
}
