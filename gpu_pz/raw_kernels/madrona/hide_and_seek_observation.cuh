// What an agent of Hide and Seek observes: the other agents, boxes and ramps, and its lidar.

// Its targets are the other agents, and then the boxes and the ramps.
constexpr int OTHERS = 5, TARGETS = OTHERS + BOXES + RAMPS;
constexpr int OTHERS_AT = 3, BOXES_AT = OTHERS_AT + 4 * OTHERS, RAMPS_AT = BOXES_AT + 7 * BOXES;
constexpr int SEEN_AT = RAMPS_AT + 5 * RAMPS, LIDAR_AT = SEEN_AT + TARGETS;
static_assert(LIDAR_AT + LIDAR_RAYS == OBS_SIZE);

int body_of_target(const World& w, int agent, int target) {
  if (target < OTHERS) return target < NUM_AGENTS - 1 ? target + (target >= agent) : NO_BODY;
  const int body = FIRST_BOX + target - OTHERS;
  return shape_of(w, body) == Shape::NONE ? NO_BODY : body;
}

// The lidar's rays come first, and then a line of sight for each target.
void prepare(World& w) {
  cast_rays<NUM_AGENTS, LIDAR_RAYS + TARGETS>(
      w, LARGEST_FLOAT, [&](int agent) { return position_of(w, agent); },
      [&](int agent, int ray) {
        if (ray < LIDAR_RAYS) return lidar_direction(w, agent, ray);
        const int body = body_of_target(w, agent, ray - LIDAR_RAYS);
        return body == NO_BODY ? Vec3{} : line_of_sight(w, agent, body);
      },
      [&](int agent, int ray, Hit hit) {
        if (ray < LIDAR_RAYS) {
          w.lidar[agent][ray] = hit.distance < LIDAR_RANGE ? hit.distance : 0.0f;
        } else {
          const int target = ray - LIDAR_RAYS;
          w.seen[agent][target] =
              hit.body != NO_BODY && hit.body == body_of_target(w, agent, target);
        }
      });
}

// The observer's yaw less the body's, from -PI to PI. For a tilted body it is the original's: the
// yaw of undoing the body's turn, and then making the observer's.
float yaw_between(const World& w, Heading heading, int body) {
  const Vec3 undone = rotate(conjugate(quat(w.body_orientation[body])), {1, 0, 0});
  const Vec3 turned = heading.to_world(undone.x, undone.y);
  return atan2(turned.y, turned.x);
}

void describe(const World& w, int agent, int target, int body, Obs obs) {
  const Heading heading = heading_of(w, agent);
  const int box = target - OTHERS, ramp = box - BOXES;
  int at = box < 0 ? OTHERS_AT + 4 * target : ramp < 0 ? BOXES_AT + 7 * box : RAMPS_AT + 5 * ramp;
  const auto add = [&](Vec2 pair) {
    obs[at++] = pair.x;
    obs[at++] = pair.y;
  };
  add(heading.to_own(origin_of(w, body) - position_of(w, agent)));
  add(heading.to_own(box < 0 ? vec3(w.agent_velocity[body]) : vec3(w.body_velocity[body])));
  if (box < 0) return;
  if (ramp < 0) add({w.body_size[body][0], w.body_size[body][1]});
  obs[at] = yaw_between(w, heading, body);
}

void observe(const World& w, int agent, Obs obs, Share share) {
  share.once([&] {
    obs[0] = float(max(FIRST_PAID_STEP - w.steps, 0));
    obs[1] = is_hider(agent);
    obs[2] = 1.0f;
  });
  share.each(TARGETS, [&](int target) {
    const int body = body_of_target(w, agent, target);
    const bool seen = w.seen[agent][target];
    obs[SEEN_AT + target] = seen;
    if (body != NO_BODY && (seen || !w.blank_unseen)) describe(w, agent, target, body, obs);
  });
  share.each(LIDAR_RAYS, [&](int ray) { obs[LIDAR_AT + ray] = w.lidar[agent][ray]; });
}
