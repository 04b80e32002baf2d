// Escape Room's three rooms, and where their buttons and cubes lie.

#pragma once

#include "agents.cuh"

constexpr float WIDTH = 20.0f, LENGTH = 40.0f, ROOM_LENGTH = LENGTH / ROOMS;
constexpr float THICKNESS = 1.0f, BORDER_HEIGHT = 5.0f, WALL_HEIGHT = 4.375f;
constexpr float DOORWAY = WIDTH / 3, DOOR_WIDTH = 0.8f * DOORWAY;
constexpr float BUTTON_SIDE = 1.3f, BUTTON_HEIGHT = 0.25f;
constexpr float CUBE_SIDE = 3.0f, CUBE_MASS = 1.0f / 0.075f;
// The original's cubes are hard to get going and yet easy to nudge, which friction alone cannot
// give. These match its strides, its drags, and how often agents shove through the second doorway.
constexpr float AGENT_FRICTION = 0.01f, CUBE_FRICTION = 0.05f, WALL_FRICTION = 0.1f;
constexpr float FLOOR_FRICTION = 1.0f, CUBE_DAMPING = 4.9f;

// The bodies, after the agents.
constexpr int FIRST_CUBE = NUM_AGENTS, FIRST_DOOR = MOVING_BODIES, FIRST_WALL = FIRST_DOOR + ROOMS;
constexpr int FIRST_BORDER = FIRST_WALL + 2 * ROOMS, FLOOR = FIRST_BORDER + 3;
static_assert(FLOOR + 1 == NUM_BODIES);

// Room 0 has no cube, room 1 three and room 2 two.
int first_cube_of(int room) { return FIRST_CUBE + (room == 2 ? 3 : 0); }
int cubes_in(int room) { return room == 0 ? 0 : 4 - room; }

Body wall(float x, float y, float width, float depth, float height) {
  Body body{Shape::BOX, {width, depth, height}, {x, y, height / 2}};
  body.friction = WALL_FRICTION;
  body.restitution = RESTITUTION;
  return body;
}

// The original gives it the inertia of a cube of side 2.
Body cube_at(float x, float y) {
  Body cube{Shape::BOX, {CUBE_SIDE, CUBE_SIDE, CUBE_SIDE}, {x, y, CUBE_SIDE / 2}};
  cube.mass = CUBE_MASS;
  cube.inertia_scale = 4.0f / (CUBE_SIDE * CUBE_SIDE);
  cube.friction = CUBE_FRICTION;
  cube.damping = CUBE_DAMPING;
  cube.restitution = RESTITUTION;
  return cube;
}

void build_border(World& w) {
  const float side = (WIDTH + THICKNESS) / 2;
  set_body(w, FIRST_BORDER,
           wall(0, -THICKNESS / 2, WIDTH + 2 * THICKNESS, THICKNESS, BORDER_HEIGHT));
  set_body(w, FIRST_BORDER + 1, wall(-side, LENGTH / 2, THICKNESS, LENGTH, BORDER_HEIGHT));
  set_body(w, FIRST_BORDER + 2, wall(side, LENGTH / 2, THICKNESS, LENGTH, BORDER_HEIGHT));
  Body floor{Shape::FLOOR, {}};
  floor.friction = FLOOR_FRICTION;
  floor.restitution = RESTITUTION;
  set_body(w, FLOOR, floor);
}

void build_end_wall(World& w, int room) {
  const float x = w.uniform(-5.0f, 5.0f), y = (room + 1) * ROOM_LENGTH - THICKNESS / 2;
  set_body(w, FIRST_DOOR + room, wall(x, y, DOOR_WIDTH, THICKNESS, WALL_HEIGHT));
  for (int side = 0; side < 2; ++side) {
    const float outer = side ? WIDTH / 2 : -WIDTH / 2, inner = x + (side ? DOORWAY : -DOORWAY) / 2;
    set_body(w, FIRST_WALL + 2 * room + side,
             wall((outer + inner) / 2, y, abs(outer - inner), THICKNESS, WALL_HEIGHT));
  }
}

void place_buttons(World& w, int room) {
  const float start = room * ROOM_LENGTH, end = start + ROOM_LENGTH;
  for (int side = 0; side < 2; ++side) {
    const float x = w.uniform(room == 0 ? 1.3f : 6.3f, 8.7f);
    const float y = room == 0 ? w.uniform(start + ROOM_LENGTH / 4, end - 1.65f)
                              : w.uniform(start + 1.3f, end - ROOM_LENGTH / 4);
    w.button_position[room][side] = {side ? x : -x, y};
  }
}

// Room 1's bar its door, and room 2's can hold its buttons down.
void place_cubes(World& w, int room) {
  const Vec3 door = position_of(w, FIRST_DOOR + room);
  const float start = room * ROOM_LENGTH;
  NOT_UNROLLED for (int k = 0; k < cubes_in(room); ++k) {
    Vec2 at{door.x + CUBE_SIDE * (k - 1), door.y - 2.0f};
    if (room == 2) {
      at = {w.uniform(1.5f, 5.0f) * (k ? 1 : -1),
            w.uniform(start + 2.0f, start + ROOM_LENGTH - 3.0f)};
    }
    set_body(w, first_cube_of(room) + k, cube_at(at.x, at.y));
  }
}

void build_level(World& w) {
  w.once([&] { build_border(w); });
  w.each(ROOMS, [&](int room) {
    build_end_wall(w, room);
    place_buttons(w, room);
    place_cubes(w, room);
  });
  w.each(NUM_AGENTS, [&](int agent) {
    const float x = (agent ? -5.0f : 5.0f) + w.uniform(-3.75f, 3.75f), y = w.uniform(1.1f, 2.0f);
    set_body(w, agent, agent_at(x, y, w.uniform(-PI / 8, PI / 8), AGENT_FRICTION));
  });
}
