// Hide and Seek's bodies, and where an episode puts them.

#pragma once

#include "agents.cuh"
#include "hide_and_seek_walls.cuh"

constexpr float ARENA = 18.0f, WALL_THICKNESS = 0.4f, WALL_HEIGHT = 2.5f, PROP_MASS = 2.0f;
// A pair's friction is the root of their product. On the floor a box has 0.9, just too little to
// trip a cube.
constexpr float AGENT_FRICTION = 0.0002f, BOX_FRICTION = 1.62f, RAMP_FRICTION = 0.5f;
constexpr float WALL_FRICTION = 0.5f, FLOOR_FRICTION = 0.5f;

// The bodies, after the agents.
constexpr int FIRST_BOX = NUM_AGENTS, FIRST_RAMP = FIRST_BOX + BOXES;
constexpr int FIRST_WALL = MOVING_BODIES, FLOOR = NUM_BODIES - 1;
static_assert(FIRST_RAMP + RAMPS == MOVING_BODIES);

bool is_hider(int agent) { return agent < NUM_HIDERS; }
bool is_prop(int body) { return body >= FIRST_BOX && body < FIRST_WALL; }

// A ramp's origin is a third of a unit above its centre of mass.
constexpr float RAMP_ORIGIN = 1.0f / 3;

Vec3 origin_of(const World& w, int body) {
  const Vec3 centre = position_of(w, body);
  if (body < FIRST_RAMP) return centre;
  return centre + rotate(quat(w.body_orientation[body]), {0, 0, RAMP_ORIGIN});
}

Body solid(Shape shape, Vec3 size, Vec3 position, float friction) {
  return {shape, size, position, {}, PROP_MASS, friction, RESTITUTION};
}

Body wall_along(Segment s) {
  const auto scaled = [](float unit) { return (2.0f * unit - 1.0f) * ARENA; };
  const float along = scaled((s.low + s.high) / 2), across = scaled(s.across);
  const float length = s.length() * 2.0f * ARENA;
  return solid(Shape::BOX,
               {s.axis ? WALL_THICKNESS : length, s.axis ? length : WALL_THICKNESS, WALL_HEIGHT},
               {s.axis ? across : along, s.axis ? along : across, WALL_HEIGHT / 2}, WALL_FRICTION);
}

// Long boxes come before cubes.
Body unplaced(int body, int long_boxes) {
  if (body < FIRST_BOX) return agent_at(0, 0, 0, AGENT_FRICTION);
  if (body >= FIRST_RAMP)
    return solid(Shape::WEDGE, {2, 3, 2}, {0, 0, 1 - RAMP_ORIGIN}, RAMP_FRICTION);
  const bool is_long = body - FIRST_BOX < long_boxes;
  return solid(Shape::BOX, is_long ? Vec3{8, 1.5f, 2} : Vec3{2, 2, 2}, {0, 0, 1}, BOX_FRICTION);
}

// Each wall, box and ramp so far, seen from above. All stand on the floor.
void take_up(World& w, int body) {
  const Bounds bounds = bounds_of(w, body);
  w.taken[w.num_taken++] = {bounds.low.x, bounds.low.y, bounds.high.x, bounds.high.y};
}

bool is_taken(const World& w, const Bounds& bounds) {
  NOT_UNROLLED for (int i = 0; i < w.num_taken; ++i) {
    const auto taken = w.taken[i];
    if (overlap(bounds, {{taken[0], taken[1], 0}, {taken[2], taken[3], WALL_HEIGHT}})) return true;
  }
  return false;
}

void place(World& w, int slot, Body body) {
  constexpr int DRAWS = 21;
  NOT_UNROLLED for (int draw = 0; draw < DRAWS; ++draw) {
    body.position = {w.uniform(-ARENA, ARENA), w.uniform(-ARENA, ARENA), body.position.z};
    body.orientation = with_yaw(w.uniform(0.0f, PI));
    if (!is_taken(w, bounds_of(body))) break;
  }
  set_body(w, slot, body);
  if (is_prop(slot)) take_up(w, slot);
}

void build_level(World& w) {
  set_body(w, FLOOR, solid(Shape::FLOOR, {}, {}, FLOOR_FRICTION));
  draw_segments(w);
  w.num_taken = 0;
  NOT_UNROLLED for (int i = 0; i < w.num_segments; ++i) {
    set_body(w, FIRST_WALL + i, wall_along(segment_at(w, i)));
    take_up(w, FIRST_WALL + i);
  }
  const int boxes = 3 + w.integer(6);
  const int long_boxes = 3 + w.integer(max(boxes - 3, 1));
  NOT_UNROLLED for (int turn = 0; turn < MOVING_BODIES; ++turn) {
    const int body = (FIRST_BOX + turn) % MOVING_BODIES;  // The agents come last.
    const bool is_absent = body >= FIRST_BOX + boxes && body < FIRST_RAMP;
    if (!is_absent) place(w, body, unplaced(body, long_boxes));
  }
}
