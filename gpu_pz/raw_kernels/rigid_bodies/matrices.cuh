// The two kinds of 3 × 3 matrix that rigid bodies need.

#pragma once

namespace physics {

// A body's own axes, in the world's.
struct Axes {
  Vec3 x, y, z;

  Vec3 to_world(Vec3 v) const { return x * v.x + y * v.y + z * v.z; }
  Vec3 to_body(Vec3 v) const { return {dot(x, v), dot(y, v), dot(z, v)}; }
};

inline Axes axes_of(Quat q) {
  const float x = q.x + q.x, y = q.y + q.y, z = q.z + q.z;
  return {{1.0f - (y * q.y + z * q.z), x * q.y + z * q.w, x * q.z - y * q.w},
          {x * q.y - z * q.w, 1.0f - (x * q.x + z * q.z), y * q.z + x * q.w},
          {x * q.z + y * q.w, y * q.z - x * q.w, 1.0f - (x * q.x + y * q.y)}};
}

struct Symmetric {
  float xx, yy, zz, yz, xz, xy;

  Vec3 operator*(Vec3 v) const {
    return {xx * v.x + xy * v.y + xz * v.z, xy * v.x + yy * v.y + yz * v.z,
            xz * v.x + yz * v.y + zz * v.z};
  }

  Symmetric operator+(Symmetric o) const {
    return {xx + o.xx, yy + o.yy, zz + o.zz, yz + o.yz, xz + o.xz, xy + o.xy};
  }
};

// The matrix of a linear function that is known to have a symmetric one.
template <class Linear>
Symmetric matrix_of(Linear f) {
  const Vec3 x = f(Vec3{1, 0, 0}), y = f(Vec3{0, 1, 0}), z = f(Vec3{0, 0, 1});
  return {x.x, y.y, z.z, y.z, x.z, x.y};
}

inline Symmetric inverse(Symmetric m) {
  // At a trace of 1, products of three neither overflow nor vanish.
  const float unit = 1.0f / (m.xx + m.yy + m.zz);
  const Vec3 x = Vec3{m.xx, m.xy, m.xz} * unit, y = Vec3{m.xy, m.yy, m.yz} * unit,
             z = Vec3{m.xz, m.yz, m.zz} * unit;
  const float scale = unit / dot(x, cross(y, z));
  const Vec3 first = cross(y, z) * scale, second = cross(z, x) * scale;
  return {first.x, second.y, cross(x, y).z * scale, second.z, first.z, first.y};
}

inline Symmetric in_world(const Axes& axes, Symmetric m) {
  const Vec3 x{axes.x.x, axes.y.x, axes.z.x}, y{axes.x.y, axes.y.y, axes.z.y},
      z{axes.x.z, axes.y.z, axes.z.z};
  const Vec3 mx = m * x, my = m * y;
  return {dot(x, mx), dot(y, my), dot(z, m * z), dot(z, my), dot(z, mx), dot(y, mx)};
}

}  // namespace physics
