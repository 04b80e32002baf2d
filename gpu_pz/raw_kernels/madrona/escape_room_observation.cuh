// What an agent of Escape Room observes: itself, its partner, its room, and its lidar.

constexpr int SLOTS = 6;
constexpr int PARTNER_AT = 8, SLOTS_AT = PARTNER_AT + 3, DOOR_AT = SLOTS_AT + 3 * SLOTS;
constexpr int LIDAR_AT = DOOR_AT + 3, CLOCK_AT = LIDAR_AT + 2 * LIDAR_RAYS;
static_assert(CLOCK_AT + 2 == OBS_SIZE);

void prepare(World& w) {
  cast_rays<NUM_AGENTS, LIDAR_RAYS>(
      w, LIDAR_RANGE, [&](int agent) { return eye_of(w, agent); },
      [&](int agent, int ray) { return lidar_direction(w, agent, ray); },
      [&](int agent, int ray, Hit hit) {
        w.lidar_distance[agent][ray] = hit.body == NO_BODY ? 0.0f : hit.distance;
        w.lidar_kind[agent][ray] = kind_of(hit.body);
      });
}

float coded(int kind) { return float(kind) / KINDS; }

// Something that is observed by its distance, its bearing and one more value.
struct Landmark {
  bool exists;
  Vec3 position;
  float value;
};

// The partner, then the slots, and then the door.
Landmark landmark(const World& w, int agent, int room, int which) {
  const int slot = which - 1, cube = slot - 2;
  if (which == 0) return {true, position_of(w, 1 - agent), float(is_joined(w, 1 - agent))};
  if (slot == SLOTS) return {true, position_of(w, FIRST_DOOR + room), float(w.door_open[room])};
  if (slot < 2) {
    const Vec2 at = vec2(w.button_position[room][slot]);
    return {true, {at.x, at.y, 0}, coded(BUTTON)};
  }
  if (cube < cubes_in(room)) return {true, position_of(w, first_cube_of(room) + cube), coded(CUBE)};
  return {false, {}, coded(NOTHING)};
}

void observe(const World& w, int agent, Obs obs, Share share) {
  const Vec3 here = position_of(w, agent);
  const Heading heading = heading_of(w, agent);
  const int room = clamp(to_int(here.y / ROOM_LENGTH), 0, ROOMS - 1);
  share.once([&] {
    obs[0] = here.x / (WIDTH / 2);
    obs[1] = (here.y - room * ROOM_LENGTH) / ROOM_LENGTH;
    obs[2] = here.x / LENGTH;
    obs[3] = here.y / LENGTH;
    obs[4] = (here.z - AGENT_SIDE / 2) / LENGTH;
    obs[5] = w.best_y[agent] / LENGTH;
    obs[6] = atan2(heading.s, heading.c) / PI;
    obs[7] = is_joined(w, agent);
    obs[CLOCK_AT] = float(w.time_limit - w.steps) / float(w.time_limit);
    obs[CLOCK_AT + 1] = float(agent);
  });
  share.each(SLOTS + 2, [&](int which) {
    const Landmark mark = landmark(w, agent, room, which);
    const Vec2 to = heading.to_own(mark.position - here);
    const int at = PARTNER_AT + 3 * which;
    obs[at] = mark.exists ? length(to) / LENGTH : 0.0f;
    obs[at + 1] = mark.exists ? atan2(to.x, to.y) / PI : 1.0f;
    obs[at + 2] = mark.value;
  });
  share.each(LIDAR_RAYS, [&](int ray) {
    obs[LIDAR_AT + 2 * ray] = w.lidar_distance[agent][ray] / LENGTH;
    obs[LIDAR_AT + 2 * ray + 1] = coded(w.lidar_kind[agent][ray]);
  });
}
