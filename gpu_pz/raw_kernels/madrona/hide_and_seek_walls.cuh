// Hide and Seek's walls. They are drawn in a unit square, as segments along x or y, by splitting
// rooms and opening gaps.

#pragma once

// A segment lies along its `axis`, from `low` to `high`. `across` is its other coordinate.
struct Segment {
  int axis;
  float across, low, high;

  float length() const { return high - low; }
};

Segment segment_at(const World& w, int i) {
  const auto row = w.segments[i];
  return {int(row[0]), row[1], row[2], row[3]};
}

// The ends come reversed where a gap overhangs a very short wall.
void set_segment(World& w, int i, Segment s) {
  w.segments[i] = {float(s.axis), s.across, min(s.low, s.high), max(s.low, s.high)};
}

void add_segment(World& w, Segment s) { set_segment(w, w.num_segments++, s); }

// Takes out what lies between two places, which may be one.
void cut(World& w, int i, float from, float to) {
  const Segment s = segment_at(w, i);
  set_segment(w, i, {s.axis, s.across, s.low, from});
  add_segment(w, {s.axis, s.across, to, s.high});
}

void open_gap(World& w, int i, float width) {
  const Segment s = segment_at(w, i);
  const float centre = s.low + width + w.uniform(0.3f, 0.7f) * (s.length() - 2.0f * width);
  cut(w, i, centre - width / 2, centre + width / 2);
}

int count_along(const World& w, int axis) {
  int count = 0;
  NOT_UNROLLED for (int i = 0; i < w.num_segments; ++i) count += segment_at(w, i).axis == axis;
  return count;
}

int nth_along(const World& w, int axis, int n) {
  int i = 0;
  while (segment_at(w, i).axis != axis || n-- > 0) ++i;
  return i;
}

// Whether a new wall could run from one to the other, which are parallel.
bool can_bridge(const World& w, Segment a, Segment b) {
  constexpr float WIDENING = 0.1f;
  const float shortest = a.axis == 0 ? 0.3f : 0.5f;
  const float low = max(a.low, b.low), high = min(a.high, b.high);
  if (low >= high || min(a.length(), b.length()) < shortest) return false;
  NOT_UNROLLED for (int i = 0; i < w.num_segments; ++i) {
    const Segment s = segment_at(w, i);
    const bool between = s.across > min(a.across, b.across) && s.across < max(a.across, b.across);
    if (s.axis == a.axis && between && s.low < high + WIDENING && s.high > low - WIDENING) {
      return false;
    }
  }
  return true;
}

void bridge(World& w, int one, int other) {
  const bool in_order = segment_at(w, one).across < segment_at(w, other).across;
  const int first = in_order ? one : other, second = in_order ? other : one;
  const Segment a = segment_at(w, first), b = segment_at(w, second);
  const float low = max(a.low, b.low), high = min(a.high, b.high);
  const float at = low + w.uniform(0.4f, 0.6f) * (high - low);
  cut(w, first, at, at);
  cut(w, second, at, at);
  add_segment(w, {1 - a.axis, at, a.across, b.across});
  open_gap(w, w.num_segments - 1, 0.1f);
}

void split_a_room(World& w) {
  constexpr int PICKS = 6;
  NOT_UNROLLED for (int pick = 0; pick < PICKS; ++pick) {
    const int axis = w.integer(2), count = count_along(w, axis);
    const int picked = w.integer(count), first = nth_along(w, axis, picked);
    const int start = picked + 1 + w.integer(count - 1);
    // As in the original, stepping over the picked one uses up a try, so a partner can be missed.
    NOT_UNROLLED for (int n = start; n < start + count - 1; ++n) {
      const int second = nth_along(w, axis, (n + (n % count == picked)) % count);
      if (can_bridge(w, segment_at(w, first), segment_at(w, second))) {
        return bridge(w, first, second);
      }
    }
  }
}

void open_a_wall(World& w) {
  const int i = w.integer(w.num_segments);
  if (segment_at(w, i).length() > 0.6f) open_gap(w, i, 0.2f);
}

void draw_segments(World& w) {
  w.num_segments = 0;
  NOT_UNROLLED for (int side = 0; side < 4; ++side) {
    add_segment(w, {side / 2, float(side % 2), 0, 1});
  }
  int splits = 1 + w.integer(5);
  int openings = 4 + w.integer(3);
  while (splits + openings > 0) {
    if (openings == 0 || (splits > 0 && w.integer(2))) {
      --splits;
      split_a_room(w);
    } else {
      --openings;
      open_a_wall(w);
    }
  }
}
