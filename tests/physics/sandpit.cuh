// Bodies, loads and rays that a test lays out. sandpit.py says what the columns of `given` are.

#include "rigid_bodies.cuh"

Vec3 given_vector(const World& w, int body, int column) {
  return {w.given[body][column], w.given[body][column + 1], w.given[body][column + 2]};
}

void lay_out(World& w, int body) {
  const auto row = w.given[body];
  set_body(
      w, body,
      {Shape(int(row[0])), given_vector(w, body, 1), given_vector(w, body, 4),
       Quat{row[7], row[8], row[9], row[10]}, row[11], row[12], row[13], row[14] > 0, row[15]});
  if (body >= MOVING_BODIES) return;
  assign(w.body_velocity[body], given_vector(w, body, 16));
  assign(w.body_spin[body], given_vector(w, body, 19));
}

void obey(World& w, int joint) {
  const int first = w.wanted_joints[joint][0], second = w.wanted_joints[joint][1];
  if (first == second) return release(w, joint);
  if (w.joint_bodies[joint] != w.wanted_joints[joint]) join(w, joint, first, second);
}

void reset(World&) {}

bool step(World& w) {
  if (w.steps == 1) w.each(NUM_BODIES, [&](int body) { lay_out(w, body); });
  w.once([&] {
    for (int joint = 0; joint < JOINTS; ++joint) obey(w, joint);
    for (int body = 0; body < MOVING_BODIES; ++body) {
      if (w.wanted_locks[body] != w.body_locked[body]) lock_body(w, body, w.wanted_locks[body]);
    }
    if (w.extra_lock) lock_body(w, w.extra_lock, true);
    if (w.action[0]) wake_bodies(w);
  });
  const auto load_on = [&](int body) { return Load{vec3(w.force[body]), vec3(w.torque[body])}; };
  if (w.seconds > 0.0f) simulate(w, w.seconds, w.substeps, load_on, vec3(w.gravity));
  w.each(NUM_BODIES, [&](int body) { w.touching[body] = are_touching(w, body, 0); });
  return false;
}

void prepare(World& w) {
  cast_rays<1, RAYS>(
      w, w.reach, [&](int) { return vec3(w.eye); }, [&](int, int ray) { return vec3(w.rays[ray]); },
      [&](int, int ray, Hit hit) { w.hits[ray] = {float(hit.body), hit.distance}; });
}

// The last row is the first ray again, cast by itself.
void observe(const World& w, int, Obs obs) {
  for (int ray = 0; ray < RAYS; ++ray) obs[ray] = w.hits[ray];
  const Hit alone = cast_ray(w, vec3(w.eye), vec3(w.rays[0]), w.reach);
  obs[RAYS] = {float(alone.body), alone.distance};
}
