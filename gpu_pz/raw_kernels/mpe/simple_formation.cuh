// simple_formation: the agents space themselves evenly on a ring around a landmark.

#include "mpe_places.cuh"

constexpr int CENTER = NUM_AGENTS;

void reset(World& w) {
  scatter(w, 0, NUM_AGENTS, 1.0f);
  scatter(w, CENTER, NUM_BODIES, 0.5f);
}

// Grows from 0 to 4 as the angle from the x axis grows from 0 to a whole turn.
float quarter_turns(Vec2 spoke) {
  const float rise = spoke.y / max(abs(spoke.x) + abs(spoke.y), 1e-30f);
  return spoke.x < 0.0f ? 2.0f - rise : spoke.y < 0.0f ? 4.0f + rise : rise;
}

// The ring's first place lies towards the agent with the smallest angle.
Vec2 first_spoke(const World& w) {
  Vec2 first = offset(w, CENTER, 0);
  float least = quarter_turns(first);
  UNROLLED for (int agent = 1; agent < NUM_AGENTS; ++agent) {
    const Vec2 spoke = offset(w, CENTER, agent);
    const float angle = quarter_turns(spoke);
    first = either(angle < least, spoke, first);
    least = min(least, angle);
  }
  const float reach = length(first);
  return either(reach > 0.0f, first * (RING_RADIUS / max(reach, 1e-30f)), {RING_RADIUS, 0.0f});
}

bool step(World& w) {
  move_bodies(w);
  const Vec2 spoke = first_spoke(w), across = {-spoke.y, spoke.x};
  return score_places(w, [&](int place) {
    const float angle = float(place) * (2.0f * PI / NUM_AGENTS);
    return position(w, CENTER) + spoke * cos(angle) + across * sin(angle);
  });
}
