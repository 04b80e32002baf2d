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
  const auto screen = w.screens[w.chips[SCREEN]];
  const auto palette = w.palette;
  share.each(HEIGHT * WORDS_A_ROW, [&](int i) {
    const int row = i / WORDS_A_ROW, word = i % WORDS_A_ROW;
    const u64 colours = screen[row][word];
    UNROLLED for (int pixel = 0; pixel < 8; ++pixel) {
      const auto colour = palette[u8(colours >> 8 * pixel)];
      if constexpr (OBS_TYPE == AS_RGB) {
        obs[row][8 * word + pixel] = {colour[0], colour[1], colour[2]};
      } else {
        grey_at(obs[row][8 * word + pixel]) = colour[GREY];
      }
    }
  });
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
