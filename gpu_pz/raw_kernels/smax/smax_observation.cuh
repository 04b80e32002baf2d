// What SMAX's units see, and the world state. Each description of a unit ends with its type,
// one-hot.

constexpr int OTHER_SIZE = 7 + NUM_TYPES, OWN_SIZE = 4 + NUM_TYPES;
constexpr int NUM_SECTIONS = 32, UNITS_A_SECTION = 2;

float cooldown_share(const World& w, int unit) {
  return clamp(w.cooldown[unit] / w.unit_type_weapon_cooldowns[w.unit_type[unit]], 0.0f, 1.0f);
}

void describe_other(const World& w, int unit, int other, Obs obs, int at) {
  const float scale = 1.0f / w.unit_type_sight_ranges[w.unit_type[unit]];
  const Vec2 offset = (position(w, other) - position(w, unit)) * scale;
  obs[at] = health_share(w, other);
  obs[at + 1] = offset.x;
  obs[at + 2] = offset.y;
  if (w.see_enemy_actions || is_ally(unit) == is_ally(other)) {
    obs[at + 3] = w.heading[other][0];
    obs[at + 4] = w.heading[other][1];
    obs[at + 5] = float(w.attack[other]) / float(last_attack(other));
  }
  obs[at + 6] = cooldown_share(w, other);
  obs[at + 7 + w.unit_type[other]] = 1.0f;
}

void observe_unit_list(const World& w, int unit, Obs obs, Share share = {}) {
  share.each(NUM_UNITS - 1, [&](int slot) {
    const int other = counted_by(unit, slot + (slot >= counted_by(unit, unit)));
    if (can_see(w, unit, other)) describe_other(w, unit, other, obs, slot * OTHER_SIZE);
  });
}

// Sections run anticlockwise from the west. `way` must not lie along the x axis.
int section_of(const World& w, Vec2 way) {
  const Vec2 northern = way.y > 0.0f ? way : way * -1.0f;
  int section = way.y > 0.0f ? NUM_SECTIONS / 2 : 0;
  for (int edge = 0; edge < NUM_SECTIONS / 2 - 1; ++edge) {
    section += w.section_edges[edge][0] * northern.y > w.section_edges[edge][1] * northern.x;
  }
  return section;
}

// As in the original, this shows the dead, and never unit 0 or one that is due east or west.
void observe_sections(const World& w, int unit, Obs obs) {
  const float range = w.unit_type_sight_ranges[w.unit_type[unit]];
  u64 filled = 0;
  for (int other = 1; other < NUM_UNITS; ++other) {
    const Vec2 way = position(w, other) - position(w, unit);
    if (way.y == 0.0f || !is_near(w, unit, other, range)) continue;
    const int first = section_of(w, way) * UNITS_A_SECTION, slot = first + (filled >> first & 1);
    if (filled >> slot & 1) continue;
    filled |= 1ull << slot;
    describe_other(w, unit, other, obs, slot * OTHER_SIZE);
  }
}

void describe_self(const World& w, int unit, Obs obs) {
  constexpr int AT = OBS_SIZE - OWN_SIZE;
  obs[AT] = health_share(w, unit);
  obs[AT + 1] = w.position[unit][0] / w.map_width;
  obs[AT + 2] = w.position[unit][1] / w.map_height;
  obs[AT + 3] = cooldown_share(w, unit);
  obs[AT + 4 + w.unit_type[unit]] = 1.0f;
}

void observe(const World& w, int unit, Obs obs, Share share = {}) {
  if (!lives(w, unit)) return;
  share.once([&] { describe_self(w, unit, obs); });
  if constexpr (CONIC) {
    share.once([&] { observe_sections(w, unit, obs); });
  } else {
    observe_unit_list(w, unit, obs, share);
  }
}

void observe_global(const World& w, GlobalState state) {
  constexpr int TEAMS = NUM_UNITS * OWN_SIZE, TYPES = TEAMS + NUM_UNITS;
  for (int unit = 0; unit < NUM_UNITS; ++unit) {
    state[TEAMS + unit] = !is_ally(unit);
    state[TYPES + unit] = w.unit_type[unit];
    if (!lives(w, unit)) continue;
    const int at = unit * OWN_SIZE;
    state[at] = health_share(w, unit);
    state[at + 1] = w.position[unit][0];
    state[at + 2] = w.position[unit][1];
    state[at + 3] = w.cooldown[unit];
    state[at + 4 + w.unit_type[unit]] = 1.0f;
  }
}
