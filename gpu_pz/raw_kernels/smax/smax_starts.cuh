// Where SMAX's units begin, and of which types. Places go to `moved`, to be pushed apart
// afterwards.

constexpr float START_SCATTER = 2.0f;
constexpr int NUM_CORNERS = 4;

void place_near(World& w, int unit, Vec2 spot) {
  w.moved[unit][0] = spot.x + w.uniform(-START_SCATTER, START_SCATTER);
  w.moved[unit][1] = spot.y + w.uniform(-START_SCATTER, START_SCATTER);
}

void face_off(World& w) {
  for (int unit = 0; unit < NUM_UNITS; ++unit) {
    place_near(w, unit, {w.map_width * (is_ally(unit) ? 0.25f : 0.75f), w.map_height * 0.5f});
  }
}

// Allies are anywhere in the western half. Each enemy mirrors one, while there are any left.
void reflect(World& w) {
  for (int unit = 0; unit < NUM_UNITS; ++unit) {
    const int twin = unit - NUM_ALLIES;
    const bool mirrors = !is_ally(unit) && is_ally(twin);
    const float x = mirrors ? w.moved[twin][0] : w.uniform(0.0f, w.map_width * 0.5f);
    w.moved[unit][0] = is_ally(unit) ? x : w.map_width - x;
    w.moved[unit][1] = mirrors ? w.moved[twin][1] : w.uniform(0.0f, w.map_height);
  }
}

// One side is in the middle. The other is in groups, each somewhere on the way to a corner.
void surround(World& w) {
  const Vec2 middle = {w.map_width * 0.5f, w.map_height * 0.5f};
  const bool allies_inside = w.integer(2);
  for (int corner = 0; corner < NUM_CORNERS; ++corner) w.way_out[corner] = w.uniform(0.0f, 1.0f);
  for (int unit = 0; unit < NUM_UNITS; ++unit) {
    const int corner = w.integer(NUM_CORNERS);
    const Vec2 outwards = {corner & 1 ? middle.x : -middle.x, corner & 2 ? middle.y : -middle.y};
    const float way_out = is_ally(unit) == allies_inside ? 0.0f : w.way_out[corner];
    place_near(w, unit, middle + outwards * way_out);
  }
}

void place_units(World& w) {
  if (!w.smacv2_position_generation) {
    face_off(w);
  } else if (w.integer(2)) {
    surround(w);
  } else {
    reflect(w);
  }
}

// With random types each enemy copies an ally, and any left over are of the first type.
void choose_types(World& w) {
  for (int unit = 0; unit < NUM_UNITS; ++unit) {
    const int twin = unit - NUM_ALLIES;
    if (!w.smacv2_unit_type_generation) {
      w.unit_type[unit] = w.start_types[unit];
    } else if (is_ally(unit)) {
      w.unit_type[unit] = w.integer(NUM_TYPES);
    } else if (is_ally(twin)) {
      w.unit_type[unit] = w.unit_type[twin];
    }
    w.health[unit] = w.unit_type_health[w.unit_type[unit]];
  }
}
