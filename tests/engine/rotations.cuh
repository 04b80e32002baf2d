// Applies each operation to two vectors, two quaternions and a number.

void reset(World&) {}

bool step(World& w) {
  const Vec3 a = vec3(w.vectors[0]), b = vec3(w.vectors[1]);
  const Quat p = normalised(quat(w.quats[0])), q = normalised(quat(w.quats[1]));
  Vec3 sum = -(a + b) * 2 - 3 * b / 4;
  sum += a;
  sum *= 3;
  sum -= b;
  sum /= 2;
  assign(w.sum, sum);
  assign(w.cross, cross(a, b));
  assign(w.unit, normalised(a));
  assign(w.rotated, rotate(p, a));
  assign(w.product, p * q * Quat{});
  assign(w.inverse, conjugate(p));
  assign(w.about, axis_angle(a, w.number));
  assign(w.spun, integrate(p, a, w.number));
  w.measures = {dot(a, b), length(a), length_squared(a), yaw_of(p),
                yaw_of(axis_angle({0, 0, 1}, 2))};
  return false;
}

void observe(const World&, int, Obs) {}
