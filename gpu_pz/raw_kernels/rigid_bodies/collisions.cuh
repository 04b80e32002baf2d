// Where two bodies touch, or are about to. The axis along which they are furthest apart gives the
// normal. Two edges then give one point, and two faces give up to four.

#pragma once

#include "hulls.cuh"
#include "links.cuh"

namespace physics {

// A face's rim touches nothing, or a body that slides along two walls in line would trip on their
// seam.
constexpr float RIM = 0.01f;
// One point rocks where four would not, so edges must beat faces by this much.
constexpr float EDGE_HANDICAP = 0.005f;
// Two faces that lie flat must not take turns, or the points would change their order.
constexpr float FACE_HANDICAP = 0.001f;

inline void add_point(Link& link, Vec3 at, float gap, float radius = 0.0f) {
  ContactPoint& point = link.contact.points[link.points++];
  point.at = at;
  point.gap = gap;
  point.radius = radius;
}

inline void touch_floor(Link& link, const Hull& hull, bool upright, float height, float margin) {
  link.contact.normal = {0, 0, 1};
  const Face face = hull.face_towards({0, 0, -1});
  if (upright) {  // It cannot tip, so one point holds it as four would.
    const float gap = hull.centre.z - hull.reach({0, 0, -1}) - height;
    const Vec3 at{face.centre.x, face.centre.y, height};
    if (gap < margin) add_point(link, at, gap, length(face.u + face.v));
    return;
  }
  UNROLLED for (int k = 0; k < 4; ++k) {
    const Vec3 corner = face.corner(k);
    const float gap = corner.z - height;
    if (gap < margin && !(face.is_triangle && k == 3)) add_point(link, corner, gap);
  }
}

struct Separation {
  // From b towards a.
  Vec3 normal;
  float gap;
  // The edges that cross, or NONE for the body whose face it is.
  int edge_a, edge_b;
};
constexpr int NONE = -1;

// Gives up at the first axis that has more than the margin. `apart` is from b's centre of mass to
// a's.
inline Separation widest_gap(const Hull& a, const Hull& b, Vec3 apart, float margin) {
  Separation best{{}, -LARGEST_FLOAT, NONE, NONE};
  const auto consider = [&](Vec3 normal, int edge_a, int edge_b, float handicap) {
    const float gap = dot(normal, a.centre - b.centre) - a.reach(-normal) - b.reach(normal);
    if (gap > best.gap + handicap) best = {normal, gap, edge_a, edge_b};
  };
  for (int k = 0; k < b.directions() && best.gap < margin; ++k) {
    consider(b.normal(k, apart), 0, NONE, 0.0f);
  }
  for (int k = 0; k < a.directions() && best.gap < margin; ++k) {
    consider(-a.normal(k, -apart), NONE, 0, best.edge_b == NONE ? FACE_HANDICAP : 0.0f);
  }
  // Two boxes that stand alike have no axes but their faces'.
  if (!a.is_wedge && !b.is_wedge && abs(dot(a.axes.z, b.axes.z)) > 0.999999f) return best;
  for (int i = 0; i < a.directions() && best.gap < margin; ++i) {
    const Vec3 edge = a.edge(i);
    NOT_UNROLLED for (int j = 0; j < b.directions(); ++j) {
      const Vec3 across = cross(edge, b.edge(j));
      const float size = length(across);
      if (size < 1e-3f) continue;
      const bool on_a_face = best.edge_a == NONE || best.edge_b == NONE;
      consider(across * (sign_of(dot(across, apart)) / size), i, j,
               on_a_face ? EDGE_HANDICAP : 0.0f);
    }
  }
  return best;
}

inline bool is_near(const Hull& hull, Vec3 point, float within) {
  const Vec3 p = hull.axes.to_body(point - hull.centre);
  return max(abs(p.x) - hull.half.x, max(abs(p.y) - hull.half.y, abs(p.z) - hull.half.z)) < within;
}

inline void touch_edges(Link& link, const Hull& a, const Hull& b, const Separation& apart) {
  const Vec3 from = a.furthest_corner(-apart.normal), along = a.edge(apart.edge_a);
  const Vec3 beside_b = cross(b.edge(apart.edge_b), apart.normal);
  const float distance =
      dot(b.furthest_corner(apart.normal) - from, beside_b) / dot(along, beside_b);
  const Vec3 at = from + along * distance - apart.normal * (0.5f * apart.gap);
  // The lines of two edges may cross past their ends.
  const float within = abs(apart.gap) + RIM;
  if (is_near(a, at, within) && is_near(b, at, within)) add_point(link, at, apart.gap);
}

// Of the points that it is offered, keeps the furthest in each of four directions, with deep ones
// favoured. A point is its place on a face, and its gap.
struct Outermost {
  float margin;
  Vec3 kept[MOST_POINTS] = {};
  float best[MOST_POINTS] = {-LARGEST_FLOAT, -LARGEST_FLOAT, -LARGEST_FLOAT, -LARGEST_FLOAT};

  // The directions are askew, so that no side of a box that lies square gives a tie.
  static float score(int k, Vec3 p) {
    const float out = k % 2 ? p.y - 0.83f * p.x : p.x + 0.83f * p.y;
    return (k < 2 ? out : -out) - 2.0f * p.z;
  }

  void offer(Vec3 p) {
    if (p.z >= margin) return;
    UNROLLED for (int k = 0; k < MOST_POINTS; ++k) {
      if (score(k, p) > best[k]) kept[k] = p, best[k] = score(k, p);
    }
  }

  bool is_new(int k) const {
    const auto differs = [&](int other) { return length_squared(kept[k] - kept[other]) > 1e-6f; };
    return best[0] > -LARGEST_FLOAT && (k == 0 || (differs(k - 1) && differs(0)));
  }
};

// The face on which the other is laid, in its own axes.
struct Outline {
  float half_u, half_v;
  bool is_triangle;
};

// Offers the ends of the part of an edge that lies over the outline.
inline void offer_edge(Outermost& points, const Outline& under, Vec3 from, Vec3 to) {
  float first = 0.0f, last = 1.0f;
  const auto keep_inside = [&](float from_by, float to_by) {
    if (from_by >= 0.0f && to_by >= 0.0f) return;
    if (from_by < 0.0f && to_by < 0.0f) {
      last = -1.0f;
    } else if (from_by < 0.0f) {
      first = max(first, from_by / (from_by - to_by));
    } else {
      last = min(last, from_by / (from_by - to_by));
    }
  };
  keep_inside(under.half_u - from.x, under.half_u - to.x);
  keep_inside(under.half_u + from.x, under.half_u + to.x);
  keep_inside(under.half_v - from.y, under.half_v - to.y);
  keep_inside(under.half_v + from.y, under.half_v + to.y);
  if (under.is_triangle) {
    keep_inside(from.x * under.half_v - from.y * under.half_u,
                to.x * under.half_v - to.y * under.half_u);
  }
  if (first > last) return;
  points.offer(from + (to - from) * first);
  if (last < 1.0f) points.offer(from + (to - from) * last);
}

// Offers the point of a face that is over a corner of the outline, if there is one.
inline void offer_corner(Outermost& points, const Face& over, float x, float y) {
  const float area = over.u.x * over.v.y - over.u.y * over.v.x;
  const float dx = x - over.centre.x, dy = y - over.centre.y;
  const float u = dx * over.v.y - dy * over.v.x, v = dy * over.u.x - dx * over.u.y;
  if (abs(u) >= abs(area) || abs(v) >= abs(area) || (over.is_triangle && (v - u) * area > 0.0f)) {
    return;
  }
  points.offer({x, y, over.centre.z + (over.u.z * u + over.v.z * v) / area});
}

// `normal` is that of a face of `lower`.
inline void touch_faces(Link& link, const Hull& lower, const Hull& upper, Vec3 normal,
                        float margin) {
  const Face base = lower.face_towards(normal), face = upper.face_towards(-normal);
  const float half_u = length(base.u), half_v = length(base.v);
  const Axes axes{base.u * (1.0f / half_u), base.v * (1.0f / half_v), normal};
  const Outline under{max(half_u - RIM, 0.5f * half_u), max(half_v - RIM, 0.5f * half_v),
                      base.is_triangle};
  const Face over{axes.to_body(face.centre - base.centre), axes.to_body(face.u),
                  axes.to_body(face.v), face.is_triangle};
  Outermost points{margin};
  NOT_UNROLLED for (int k = 0; k < 4; ++k) {
    offer_edge(points, under, over.corner(k), over.corner((k + 1) % 4));
    const Face outline{{}, {under.half_u, 0, 0}, {0, under.half_v, 0}, under.is_triangle};
    offer_corner(points, over, outline.corner(k).x, outline.corner(k).y);
  }
  UNROLLED for (int k = 0; k < MOST_POINTS; ++k) {
    const Vec3 p = points.kept[k];
    if (points.is_new(k)) add_point(link, base.centre + axes.to_world({p.x, p.y, 0.5f * p.z}), p.z);
  }
}

// Finds the points at which a link's bodies are less than `margin` apart.
GPZ_PHYSICS_STAGE void collide(const World& w, Link& link, float margin) {
  const int a = link.a, b = link.b;
  if (shape_in(w, b) == Shape::FLOOR) {
    return touch_floor(link, hull_of(w, a), w.body_upright[a], w.body_position[b][2], margin);
  }
  const Vec3 centres = vec3(w.body_position[a]) - vec3(w.body_position[b]);
  const Separation apart = widest_gap(hull_of(w, a), hull_of(w, b), centres, margin);
  if (apart.gap >= margin) return;
  link.contact.normal = apart.normal;
  if (apart.edge_a != NONE && apart.edge_b != NONE) {
    return touch_edges(link, hull_of(w, a), hull_of(w, b), apart);
  }
  const bool on_b = apart.edge_b == NONE;
  touch_faces(link, hull_of(w, on_b ? b : a), hull_of(w, on_b ? a : b),
              on_b ? apart.normal : -apart.normal, margin);
}

}  // namespace physics

// Whether two bodies overlap, or have a gap of less than `within`. Two floors never do.
inline bool are_touching(const World& w, int first, int second, float within = 0.02f) {
  using namespace physics;
  const int a = shape_of(w, first) == Shape::FLOOR ? second : first, b = first + second - a;
  const Shape shape_a = shape_of(w, a), shape_b = shape_of(w, b);
  if (shape_a == Shape::NONE || shape_a == Shape::FLOOR || shape_b == Shape::NONE) return false;
  if (shape_b == Shape::FLOOR) return bounds_in(w, a).low.z - w.body_position[b][2] < within;
  const Vec3 centres = vec3(w.body_position[a]) - vec3(w.body_position[b]);
  return widest_gap(hull_of(w, a), hull_of(w, b), centres, within).gap < within;
}
