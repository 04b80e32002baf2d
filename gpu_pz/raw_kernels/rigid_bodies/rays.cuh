// Rays among the bodies. A ray ignores any body that it starts inside.

#pragma once

#include "hulls.cuh"

constexpr int NO_BODY = -1;

// A miss is NO_BODY, at the ray's reach.
struct Hit {
  int body;
  float distance;
};

namespace physics {

// The stretch of a ray that lies inside a body.
struct Stretch {
  float enters = -LARGEST_FLOAT, leaves = LARGEST_FLOAT;

  // A ray that runs along a plane crosses it very far away, which spares a branch.
  static constexpr float SLANT = 1e-12f;
  static float inverse_of(float rate) { return 1.0f / (rate + SLANT); }

  // By one division.
  static Vec3 inverses_of(Vec3 rates) {
    const Vec3 r = rates + Vec3{SLANT, SLANT, SLANT};
    return Vec3{r.y * r.z, r.x * r.z, r.x * r.y} * (1.0f / (r.x * r.y * r.z));
  }

  void keep_between(float half, float start, float inverse) {
    const float middle = -start * inverse, width = half * abs(inverse);
    enters = max(enters, middle - width);
    leaves = min(leaves, middle + width);
  }

  void keep_below(float start, float rate) {
    const float inverse = inverse_of(rate), crosses = -start * inverse;
    // The end of the line that is below. As a choice, it would keep g++ from using vectors.
    const u32 sign = bit_cast<u32>(inverse) & 1u << 31;
    const float end = bit_cast<float>(bit_cast<u32>(-LARGEST_FLOAT) ^ sign);
    enters = max(enters, min(crosses, end));
    leaves = min(leaves, max(crosses, end));
  }
};

// g++ makes a branch or a masked store of `?:`, and both are slow in a loop over rays.
inline int pick(bool first, int a, int b) { return (a & -int(first)) | (b & (int(first) - 1)); }

// Rays from one point. They share the work of seeing a body from there, and fill the CPU's vectors.
template <int SIZE>
struct Bundle {
  float x[SIZE], y[SIZE], z[SIZE], distance[SIZE];
  int body[SIZE];

  template <class F>
  static void each_ray(F f) {
#ifdef __CUDACC__
    UNROLLED
#else
    NOT_UNROLLED
#endif
    for (int ray = 0; ray < SIZE; ++ray) f(ray);
  }

  // `inside(direction)` gives a Stretch.
  template <class Inside>
  void meet(int which, Inside inside) {
    each_ray([&](int ray) {
      const Stretch s = inside(Vec3{x[ray], y[ray], z[ray]});
      const bool hits = (s.enters >= 0.0f) & (s.enters <= s.leaves) & (s.enters < distance[ray]);
      distance[ray] =
          bit_cast<float>(pick(hits, bit_cast<int>(s.enters), bit_cast<int>(distance[ray])));
      body[ray] = pick(hits, which, body[ray]);
    });
  }

  void meet_hull(int which, const Hull& hull, Vec3 from) {
    const Vec3 start = hull.axes.to_body(from - hull.centre), half = hull.half;
    const auto inside_box = [&](Vec3 d) {
      const Vec3 inverse = Stretch::inverses_of(d);
      Stretch stretch;
      stretch.keep_between(half.x, start.x, inverse.x);
      stretch.keep_between(half.y, start.y, inverse.y);
      stretch.keep_between(half.z, start.z, inverse.z);
      return stretch;
    };
    if (!hull.is_wedge)
      return meet(which, [&](Vec3 d) { return inside_box(hull.axes.to_body(d)); });
    meet(which, [&](Vec3 direction) {
      const Vec3 d = hull.axes.to_body(direction);
      Stretch stretch = inside_box(d);
      stretch.keep_below(start.z * half.y - start.y * half.z, d.z * half.y - d.y * half.z);
      return stretch;
    });
  }

  void meet_floor(int which, float height_above) {
    if (height_above <= 0.0f) return;
    meet(which, [&](Vec3 d) { return Stretch{-height_above * Stretch::inverse_of(d.z)}; });
  }
};

inline bool is_out_of_reach(const World& w, int body, Vec3 from, float reach) {
  const float radius_squared = length_squared(vec3(w.body_size[body])) * (4.0f / 9);
  return length_squared(vec3(w.body_position[body]) - from) >
         2.0f * (reach * reach + radius_squared);
}

template <int SIZE>
GPZ_PHYSICS_STAGE void trace(const World& w, Bundle<SIZE>& given, Vec3 from, float reach) {
  Bundle<SIZE> rays;
  rays.each_ray([&](int ray) {
    const Vec3 unit = normalised(Vec3{given.x[ray], given.y[ray], given.z[ray]});
    rays.x[ray] = unit.x, rays.y[ray] = unit.y, rays.z[ray] = unit.z;
    // A ray with no direction reaches nothing.
    rays.distance[ray] = length_squared(unit) > 0.0f ? reach : 0.0f;
    rays.body[ray] = NO_BODY;
  });
  NOT_UNROLLED for (int body = 0; body < NUM_BODIES; ++body) {
    const Shape shape = shape_in(w, body);
    if (shape == Shape::FLOOR) {
      rays.meet_floor(body, from.z - w.body_position[body][2]);
    } else if (shape != Shape::NONE && !is_out_of_reach(w, body, from, reach)) {
      rays.meet_hull(body, hull_of(w, body), from);
    }
  }
  given = rays;
}

// Calls use(ray, hit) for the rays from `first` up to `end`, of which there are at most SIZE.
template <int SIZE, class Direction, class Use>
void cast_bundle(const World& w, Vec3 from, float reach, int first, int end, Direction direction,
                 Use use) {
  Bundle<SIZE> rays;
  rays.each_ray([&](int ray) {
    const Vec3 d = first + ray < end ? direction(first + ray) : Vec3{};
    rays.x[ray] = d.x, rays.y[ray] = d.y, rays.z[ray] = d.z;
  });
  trace(w, rays, from, reach);
  rays.each_ray([&](int ray) {
    const int body = rays.body[ray];
    if (first + ray < end)
      use(first + ray, Hit{body, body == NO_BODY ? reach : rays.distance[ray]});
  });
}

// A GPU thread has registers for a few rays, and the CPU likes whole vectors of them.
constexpr int bundle_size(int rays) {
#ifdef __CUDACC__
  return rays >= 24 ? 8 : rays >= 12 ? 3 : 1;
#else
  return rays <= 4 ? 4 : min((rays + 15) / 16 * 16, 64);
#endif
}

}  // namespace physics

// The first body that is nearer than `reach` in a direction, which may have any length.
inline Hit cast_ray(const World& w, Vec3 from, Vec3 direction, float reach) {
  Hit found{};
  physics::cast_bundle<1>(
      w, from, reach, 0, 1, [&](int) { return direction; }, [&](int, Hit hit) { found = hit; });
  return found;
}

// The same for RAYS rays from each of EYES points, and much faster. It calls `from(eye)`,
// `direction(eye, ray)` and `use(eye, ray, hit)` as `w.each` would. None of them may draw.
template <int EYES, int RAYS, class From, class Direction, class Use>
void cast_rays(const World& w, float reach, From from, Direction direction, Use use) {
  constexpr int SIZE = physics::bundle_size(RAYS), BUNDLES = (RAYS + SIZE - 1) / SIZE;
  w.each(EYES * BUNDLES, [&](u32 i) {
    const int eye = i / BUNDLES, first = i % BUNDLES * SIZE;
    physics::cast_bundle<SIZE>(
        w, from(eye), reach, first, RAYS, [&](int ray) { return direction(eye, ray); },
        [&](int ray, Hit hit) { use(eye, ray, hit); });
  });
}
