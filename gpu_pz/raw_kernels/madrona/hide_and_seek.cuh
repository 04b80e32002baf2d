// Madrona's Hide and Seek: hiders move and lock boxes, and then seekers look for them.

#include "hide_and_seek_level.cuh"

enum Part { RIGHTWARD, FORWARD, TURN, GRAB, LOCK };
enum Owner { NO_TEAM, SEEKERS, HIDERS };

constexpr float STEP_SECONDS = 1.0f / 30;
constexpr int STILL = 5;
constexpr float FORCE_A_LEVEL = 96.0f, TORQUE_A_LEVEL = 32.0f, REACH = 2.5f, HAND_HEIGHT = 0.5f;
// Of 67.5 degrees.
constexpr float COSINE_OF_SIGHT = 0.382683432f;
constexpr float STRAYING_COST = 10.0f;
constexpr int NUM_SEEKERS = NUM_AGENTS - NUM_HIDERS;

bool is_preparing(const World& w) { return w.steps < FIRST_PAID_STEP; }

void reset(World& w) {
  w.once([&] { build_level(w); });
}

Load load_on(const World& w, int body) {
  if (body >= NUM_AGENTS || (!is_hider(body) && is_preparing(w))) return {};
  const auto level = [&](Part part) { return float(w.action[body][part] - STILL); };
  return {heading_of(w, body).to_world(level(RIGHTWARD), level(FORWARD)) * FORCE_A_LEVEL,
          {0, 0, level(TURN) * TORQUE_A_LEVEL}};
}

void find_body_in_reach(World& w, int agent) {
  const auto action = w.action[agent];
  const bool reaches = action[LOCK] || (action[GRAB] && !is_joined(w, agent));
  const Vec3 hand = position_of(w, agent) + Vec3{0, 0, HAND_HEIGHT};
  w.in_reach[agent] =
      reaches ? cast_ray(w, hand, heading_of(w, agent).ahead(), REACH).body : NO_BODY;
}

void lock(World& w, int agent, int body) {
  if (!is_prop(body)) return;
  const Owner team = is_hider(agent) ? HIDERS : SEEKERS;
  u8& owner = w.locked_by[body - FIRST_BOX];
  if (owner != NO_TEAM && owner != team) return;
  owner = owner == team ? NO_TEAM : team;
  lock_body(w, body, owner != NO_TEAM);
}

void grab(World& w, int agent, int body) {
  if (is_joined(w, agent)) return release(w, agent);
  if (is_prop(body) && !w.body_locked[body]) join(w, agent, agent, body);
}

void use_hands(World& w) {
  w.each(NUM_AGENTS, [&](int agent) { find_body_in_reach(w, agent); });
  w.once([&] {
    NOT_UNROLLED for (int agent = 0; agent < NUM_AGENTS; ++agent) {
      if (w.action[agent][LOCK]) lock(w, agent, w.in_reach[agent]);
      if (w.action[agent][GRAB]) grab(w, agent, w.in_reach[agent]);
    }
  });
}

// The ray that would show an agent a body. It is zero, and hits nothing, outside the cone of sight.
Vec3 line_of_sight(const World& w, int agent, int body) {
  const Vec3 line = origin_of(w, body) - position_of(w, agent);
  const bool in_cone = dot(line, heading_of(w, agent).ahead()) >= COSINE_OF_SIGHT * length(line);
  return in_cone ? line : Vec3{};
}

void look_for_hiders(World& w) {
  cast_rays<NUM_SEEKERS, NUM_HIDERS>(
      w, LARGEST_FLOAT, [&](int seeker) { return position_of(w, NUM_HIDERS + seeker); },
      [&](int seeker, int hider) { return line_of_sight(w, NUM_HIDERS + seeker, hider); },
      [&](int seeker, int hider, Hit hit) { w.sightings[seeker][hider] = hit.body == hider; });
}

void pay(World& w, int agent) {
  bool found = false;
  for (const auto& row : w.sightings) {
    for (const bool seen : row) found |= seen;
  }
  const Vec3 at = position_of(w, agent);
  const bool strays = max(abs(at.x), abs(at.y)) >= ARENA;
  w.reward[agent] = (found == is_hider(agent) ? -1.0f : 1.0f) - (strays ? STRAYING_COST : 0.0f);
  w.hiders_seen[agent] = found;
}

bool step(World& w) {
  use_hands(w);
  simulate(w, STEP_SECONDS, SUBSTEPS, [&](int body) { return load_on(w, body); });
  w.each(NUM_AGENTS,
         [&](int agent) { assign(w.agent_velocity[agent], vec3(w.body_velocity[agent])); });
  halt_agents(w);
  if (is_preparing(w)) return false;
  look_for_hiders(w);
  w.each(NUM_AGENTS, [&](int agent) { pay(w, agent); });
  return false;
}

#include "hide_and_seek_observation.cuh"
