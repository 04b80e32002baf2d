// Madrona's Escape Room: two agents press buttons and move cubes to get through three doors.

#include "escape_room_level.cuh"

enum Part { PUSH, BEARING, TURN, GRAB };
enum Kind { NOTHING, BUTTON, CUBE, WALL, AGENT, DOOR, KINDS };

constexpr float STEP_SECONDS = 0.04f;
constexpr float FORCE_A_LEVEL = 1000.0f / 3, TORQUE_A_LEVEL = 160.0f, GRAB_REACH = 2.0f;
constexpr float DOOR_STRIDE = 1.2f, DOOR_DEPTH = 4.5f;
constexpr float FURTHEST_PAID = 2 * LENGTH, PAY = 0.05f, IDLE_COST = 0.005f;
constexpr float TOGETHER_WITHIN = 2.0f, TOGETHER_BONUS = 1.25f;

Kind kind_of(int body) {
  if (body == NO_BODY || body == FLOOR) return NOTHING;
  return body < FIRST_CUBE ? AGENT : body < FIRST_DOOR ? CUBE : body < FIRST_WALL ? DOOR : WALL;
}

// Both the grab and the lidar start half a unit above an agent's base.
Vec3 eye_of(const World& w, int agent) {
  return position_of(w, agent) + Vec3{0, 0, 0.5f - AGENT_SIDE / 2};
}

void reset(World& w) {
  build_level(w);
  w.each(NUM_AGENTS, [&](int agent) { w.best_y[agent] = w.body_position[agent][1]; });
}

Load load_on(const World& w, int body) {
  if (body >= NUM_AGENTS) return {};
  const auto action = w.action[body];
  const float bearing = action[BEARING] * (PI / 4);
  return {heading_of(w, body).to_world(sin(bearing), cos(bearing)) * (action[PUSH] * FORCE_A_LEVEL),
          {0, 0, (action[TURN] - 2) * TORQUE_A_LEVEL}};
}

void move_door(World& w, int room) {
  float& z = w.body_position[FIRST_DOOR + room][2];
  const float shut = WALL_HEIGHT / 2, before = z;
  if (!w.door_open[room]) {
    z = min(z + DOOR_STRIDE, shut);
  } else if (z > shut - DOOR_DEPTH) {
    z -= DOOR_STRIDE;
  }
  if (z != before) wake_bodies(w);
}

void grab(World& w, int agent) {
  if (is_joined(w, agent)) return release(w, agent);
  const Hit hit = cast_ray(w, eye_of(w, agent), heading_of(w, agent).ahead(), GRAB_REACH);
  if (kind_of(hit.body) == CUBE) join(w, agent, agent, hit.body);
}

// Bit 2 * room + side is for a button that the body presses.
u32 buttons_under(const World& w, int body) {
  const Bounds bounds = bounds_of(w, body);
  const float half = BUTTON_SIDE / 2;
  u32 bits = 0;
  UNROLLED for (int button = 0; button < 2 * ROOMS; ++button) {
    const Vec2 at = vec2(w.button_position[button / 2][button % 2]);
    const Bounds volume{{at.x - half, at.y - half, 0}, {at.x + half, at.y + half, BUTTON_HEIGHT}};
    bits |= u32(overlap(bounds, volume)) << button;
  }
  return bits;
}

void press_buttons(World& w) {
  w.each(MOVING_BODIES, [&](int body) { w.pressed_by[body] = u8(buttons_under(w, body)); });
  w.each(ROOMS, [&](int room) {
    u32 bits = 0;
    for (const u8 pressed : w.pressed_by) bits |= pressed >> 2 * room;
    w.button_pressed[room] = {bool(bits & 1), bool(bits & 2)};
    const bool stays_open = w.door_open[room] && room < ROOMS - 1;
    w.door_open[room] = stays_open || (bits & 3) == 3;
  });
}

void pay_for_progress(World& w) {
  const float before[] = {w.best_y[0], w.best_y[1]};
  UNROLLED for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    w.best_y[agent] = max(before[agent], min(w.body_position[agent][1], FURTHEST_PAID));
  }
  const float bonus = abs(w.best_y[0] - w.best_y[1]) <= TOGETHER_WITHIN ? TOGETHER_BONUS : 1.0f;
  const auto rooms_left = [](float first, float second) {
    return clamp(to_int(min(first, second) / ROOM_LENGTH), 0, ROOMS);
  };
  const int were_left = rooms_left(before[0], before[1]);
  const int are_left = rooms_left(w.best_y[0], w.best_y[1]);
  UNROLLED for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    const float gain = w.best_y[agent] - before[agent];
    w.reward[agent] = gain > 0.0f ? gain * PAY * bonus : -IDLE_COST;
    w.doors_passed[agent] = are_left - were_left;
  }
}

bool step(World& w) {
  w.once([&] {
    NOT_UNROLLED for (int room = 0; room < ROOMS; ++room) move_door(w, room);
    NOT_UNROLLED for (int agent = 0; agent < NUM_AGENTS; ++agent) {
      if (w.action[agent][GRAB]) grab(w, agent);
    }
  });
  simulate(w, STEP_SECONDS, SUBSTEPS, [&](int body) { return load_on(w, body); });
  halt_agents(w);
  press_buttons(w);
  w.once([&] { pay_for_progress(w); });
  return false;
}

#include "escape_room_observation.cuh"
