// Vectors and rotations in three dimensions.

// Only argument-dependent lookup finds these functions, so `length({3, 4})` still means a Vec2.
namespace spatial {

struct Vec3 {
  float x, y, z;
};

inline Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Vec3 operator-(Vec3 a) { return {-a.x, -a.y, -a.z}; }
inline Vec3 operator*(Vec3 a, float scale) { return {a.x * scale, a.y * scale, a.z * scale}; }
inline Vec3 operator*(float scale, Vec3 a) { return a * scale; }
inline Vec3 operator/(Vec3 a, float by) { return {a.x / by, a.y / by, a.z / by}; }
inline Vec3& operator+=(Vec3& a, Vec3 b) { return a = a + b; }
inline Vec3& operator-=(Vec3& a, Vec3 b) { return a = a - b; }
inline Vec3& operator*=(Vec3& a, float scale) { return a = a * scale; }
inline Vec3& operator/=(Vec3& a, float by) { return a = a / by; }

inline float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

inline Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

inline float length_squared(Vec3 a) { return dot(a, a); }
inline float length(Vec3 a) { return sqrt(length_squared(a)); }

// Zero stays zero.
inline Vec3 normalised(Vec3 a) {
  const float size = length(a);
  return a * series::choose(size > 0.0f, 1.0f / size, 0.0f);
}

// Quat{} turns nothing.
struct Quat {
  float w = 1.0f, x = 0.0f, y = 0.0f, z = 0.0f;
};

// Turns by b, and then by a.
inline Quat operator*(Quat a, Quat b) {
  const Vec3 u{a.x, a.y, a.z}, v{b.x, b.y, b.z}, part = v * a.w + u * b.w + cross(u, v);
  return {a.w * b.w - dot(u, v), part.x, part.y, part.z};
}

inline Quat conjugate(Quat q) { return {q.w, -q.x, -q.y, -q.z}; }

// Zero, which is what a field starts as, becomes Quat{}.
inline Quat normalised(Quat q) {
  const float size = sqrt(q.w * q.w + q.x * q.x + q.y * q.y + q.z * q.z);
  const float scale = series::choose(size > 0.0f, 1.0f / size, 0.0f);
  return {series::choose(size > 0.0f, q.w * scale, 1.0f), q.x * scale, q.y * scale, q.z * scale};
}

inline Vec3 rotate(Quat q, Vec3 v) {
  const Vec3 u{q.x, q.y, q.z}, twice = cross(u, v) * 2.0f;
  return v + twice * q.w + cross(u, twice);
}

// The angle about z from the world's x axis to the body's.
inline float yaw_of(Quat q) {
  return atan2(2.0f * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z);
}

// An axis of zero turns nothing.
inline Quat axis_angle(Vec3 axis, float angle) {
  const float half = series::choose(length_squared(axis) > 0.0f, 0.5f * angle, 0.0f);
  const Vec3 part = normalised(axis) * sin(half);
  return {cos(half), part.x, part.y, part.z};
}

// Exact for a steady angular velocity, which is given in the world's axes.
inline Quat integrate(Quat q, Vec3 angular_velocity, float time) {
  return normalised(axis_angle(angular_velocity, length(angular_velocity) * time) * q);
}

template <class Row>
void assign(Row&& row, Vec3 value) {
  const float values[] = {value.x, value.y, value.z};
  arrays::write(row, values);
}

template <class Row>
void assign(Row&& row, Quat value) {
  const float values[] = {value.w, value.x, value.y, value.z};
  arrays::write(row, values);
}

}  // namespace spatial

namespace hideable {

using spatial::axis_angle;
using spatial::Quat;
using spatial::Vec3;

template <class Row>
Vec3 vec3(const Row& row) {
  float values[3] = {};
  arrays::write(values, row);
  return {values[0], values[1], values[2]};
}

template <class Row>
Quat quat(const Row& row) {
  float values[4] = {};
  arrays::write(values, row);
  return {values[0], values[1], values[2], values[3]};
}

}  // namespace hideable
