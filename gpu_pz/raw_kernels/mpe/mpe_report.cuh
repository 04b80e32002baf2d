// Builds the particle environments' observations.

#include "mpe_physics.cuh"

struct Color {
  float red, green, blue;
};

// A colour with one bright channel.
Color primary(int channel, float bright, float dim) {
  const auto level = [&](int index) { return max(bright * one_hot(channel, index), dim); };
  return {level(0), level(1), level(2)};
}

// Appends values to an observation. What is not `seen` takes up its room as zeros.
struct Report {
  Obs obs;
  int size = 0;

  void add(float value, bool seen = true) { obs[size++] = seen ? value : 0.0f; }

  void add(Vec2 value, bool seen = true) {
    add(value.x, seen);
    add(value.y, seen);
  }

  void add(Color value, bool seen = true) {
    add(value.red, seen);
    add(value.green, seen);
    add(value.blue, seen);
  }

  void add_motion(const World& w, int agent) {
    add(velocity(w, agent));
    add(position(w, agent));
  }

  void add_every_landmark(const World& w, int agent) {
    UNROLLED for (int body = NUM_AGENTS; body < NUM_BODIES; ++body) add(offset(w, agent, body));
  }

  template <class W>
  void add_speech(const W& w, int speaker) {
    for (int word = 0; word < NUM_WORDS; ++word) add(w.speech[speaker][word]);
  }

  // Sets aside the next `count` values, for another Report to fill.
  Report reserve(int count) {
    size += count;
    return {obs, size - count};
  }
};
