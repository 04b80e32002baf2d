// The geometry of one box or wedge: how far it reaches, and its corners, edges and faces.

#pragma once

#include "bodies.cuh"

// A box whose sides lie along the world's axes.
struct Bounds {
  Vec3 low, high;
};

inline bool overlap(const Bounds& a, const Bounds& b) {
  return (a.low.x < b.high.x) & (b.low.x < a.high.x) & (a.low.y < b.high.y) & (b.low.y < a.high.y) &
         (a.low.z < b.high.z) & (b.low.z < a.high.z);
}

namespace physics {

inline float sign_of(float x) { return x < 0.0f ? -1.0f : 1.0f; }

// Its corners are centre ± u ± v. A triangle lacks centre - u + v.
struct Face {
  Vec3 centre, u, v;
  bool is_triangle;

  // They go round, and a triangle's first comes again as its last.
  Vec3 corner(int k) const {
    const bool plus_u = k == 1 || k == 2, plus_v = k == 2 || (k == 3 && !is_triangle);
    return centre + (plus_u ? u : -u) + (plus_v ? v : -v);
  }
};

struct Hull {
  // A wedge's is that of its whole box, and lies on its slope.
  Vec3 centre;
  Axes axes;
  Vec3 half;
  bool is_wedge;

  // The number of its edges' directions, which is also that of its faces'.
  int directions() const { return is_wedge ? 4 : 3; }

  Vec3 up_slope() const { return axes.y * half.y + axes.z * half.z; }
  Vec3 slope_normal() const { return normalised(axes.z * half.y - axes.y * half.z); }

  Vec3 edge(int k) const {
    return k == 0 ? axes.x : k == 1 ? axes.y : k == 2 ? axes.z : normalised(up_slope());
  }

  // Of two opposite faces, it is that of the one which looks more along `towards`.
  Vec3 normal(int k, Vec3 towards) const {
    if (is_wedge && k > 0) return k == 1 ? axes.y : k == 2 ? -axes.z : slope_normal();
    return edge(k) * sign_of(dot(edge(k), towards));
  }

  Vec3 scaled(Vec3 v) const { return {v.x * half.x, v.y * half.y, v.z * half.z}; }

  // From its centre to its furthest point in a direction.
  float reach(Vec3 direction) const {
    const Vec3 d = scaled(axes.to_body(direction));
    return abs(d.x) + max(abs(d.y + d.z), is_wedge ? d.y - d.z : abs(d.y - d.z));
  }

  Vec3 furthest_corner(Vec3 direction) const {
    const Vec3 d = scaled(axes.to_body(direction));
    Vec3 signs{sign_of(d.x), sign_of(d.y), sign_of(d.z)};
    if (is_wedge && signs.y < signs.z) signs.y = signs.z = sign_of(d.y + d.z);
    return centre + axes.to_world(scaled(signs));
  }

  // The face that looks most nearly in a direction. It has the furthest corner.
  Face face_towards(Vec3 direction) const {
    const Vec3 d = axes.to_body(direction);
    const Vec3 x = axes.x * half.x, y = axes.y * half.y, z = axes.z * half.z;
    const Vec3 side{sign_of(d.x), is_wedge ? 1.0f : sign_of(d.y), is_wedge ? -1.0f : sign_of(d.z)};
    const float along_x = d.x * side.x, along_y = d.y * side.y, along_z = d.z * side.z;
    const float most = max(along_x, max(along_y, along_z));
    if (is_wedge && dot(slope_normal(), direction) > most) return {centre, x, y + z, false};
    if (along_z == most) return {centre + z * side.z, x, y, false};
    if (along_y == most) return {centre + y * side.y, x, z, false};
    return {centre + x * side.x, y, z, is_wedge};
  }
};

inline Hull hull_of(Shape shape, Vec3 size, Vec3 position, Quat orientation) {
  Hull hull{position, axes_of(orientation), size * 0.5f, shape == Shape::WEDGE};
  if (hull.is_wedge) hull.centre += (hull.axes.z * size.z - hull.axes.y * size.y) * (1.0f / 6);
  return hull;
}

inline Hull hull_of(const World& w, int body) {
  return hull_of(shape_in(w, body), vec3(w.body_size[body]), vec3(w.body_position[body]),
                 quat(w.body_orientation[body]));
}

inline Bounds bounds_of(Shape shape, const Hull& hull) {
  constexpr float FAR = LARGEST_FLOAT;
  if (shape == Shape::NONE) return {{FAR, FAR, FAR}, {-FAR, -FAR, -FAR}};
  if (shape == Shape::FLOOR) return {{-FAR, -FAR, -FAR}, {FAR, FAR, hull.centre.z}};
  const Axes& a = hull.axes;
  const Vec3 x = hull.scaled({a.x.x, a.y.x, a.z.x}), y = hull.scaled({a.x.y, a.y.y, a.z.y}),
             z = hull.scaled({a.x.z, a.y.z, a.z.z});
  const auto reach = [&](Vec3 d) {
    return abs(d.x) + max(abs(d.y + d.z), hull.is_wedge ? d.y - d.z : abs(d.y - d.z));
  };
  return {hull.centre - Vec3{reach(-x), reach(-y), reach(-z)},
          hull.centre + Vec3{reach(x), reach(y), reach(z)}};
}

inline Bounds bounds_in(const World& w, int body) {
  return bounds_of(shape_in(w, body), hull_of(w, body));
}

}  // namespace physics

inline Bounds bounds_of(const Body& body) {
  return physics::bounds_of(body.shape, physics::hull_of(body.shape, body.size, body.position,
                                                         normalised(body.orientation)));
}

inline Bounds bounds_of(const World& w, int body) {
  assert(physics::is_body(body));  // From 0 to NUM_BODIES - 1.
  return physics::bounds_in(w, body);
}
