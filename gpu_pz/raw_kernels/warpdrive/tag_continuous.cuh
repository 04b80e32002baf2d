// Continuous tag: taggers chase runners around a walled square. Taggers come first.

#include "neighbours.cuh"

constexpr int NUM_RUNNERS = NUM_AGENTS - NUM_TAGGERS;
constexpr int ACCELERATE = 0, TURN = 1;
constexpr float FULL_TURN = 2.0f * PI;

constexpr bool is_tagger(int agent) { return agent < NUM_TAGGERS; }

Vec2 position(const World& w, int agent) { return {w.loc_x[agent], w.loc_y[agent]}; }

bool alive(const World& w, int agent) { return w.still_in_the_game[agent]; }

// Observations show the world as it was before this step's tags.
bool is_seen(const World& w, int agent) { return alive(w, agent) | w.just_tagged[agent]; }

void reset(World& w) {
  w.each(NUM_AGENTS, [&](int agent) {
    w.loc_x[agent] = LOCATIONS_GIVEN ? w.start_x[agent] : w.uniform(0.0f, w.grid_length);
    w.loc_y[agent] = LOCATIONS_GIVEN ? w.start_y[agent] : w.uniform(0.0f, w.grid_length);
    w.direction[agent] =
        DIRECTIONS_GIVEN ? w.start_direction[agent] : float(w.integer(4)) * (0.5f * PI);
    w.still_in_the_game[agent] = true;
  });
}

// Acceleration builds up from step to step, and is lost on stopping or reaching top speed.
void steer(World& w, int agent) {
  const float turned = w.direction[agent] + w.turn_actions[w.action[agent][TURN]];
  const float acceleration =
      w.acceleration[agent] + w.acceleration_actions[w.action[agent][ACCELERATE]];
  const float top = w.max_speed * (is_tagger(agent) ? w.skill_level_tagger : w.skill_level_runner);
  const float speed = clamp(w.speed[agent] + acceleration, 0.0f, top);
  w.direction[agent] = turned - FULL_TURN * floor(turned / FULL_TURN);
  w.speed[agent] = speed;
  w.acceleration[agent] = (speed > 0.0f) & (speed < top) ? acceleration : 0.0f;
}

// Returns whether a wall stopped the agent.
bool move(World& w, int agent) {
  const Vec2 heading{cos(w.direction[agent]), sin(w.direction[agent])};
  const Vec2 wanted = position(w, agent) + heading * w.speed[agent];
  w.loc_x[agent] = clamp(wanted.x, 0.0f, w.grid_length);
  w.loc_y[agent] = clamp(wanted.y, 0.0f, w.grid_length);
  return (w.loc_x[agent] != wanted.x) | (w.loc_y[agent] != wanted.y);
}

void take_turn(World& w, int agent) {
  w.just_tagged[agent] = false;
  if (!alive(w, agent)) {
    w.direction[agent] = w.speed[agent] = w.acceleration[agent] = 0.0f;
    return;
  }
  steer(w, agent);
  w.reward[agent] += move(w, agent) ? w.edge_hit_penalty : 0.0f;
  w.reward[agent] += is_tagger(agent) ? w.step_penalty_for_tagger : w.step_reward_for_runner;
}

void tag(World& w, int tagger, int runner) {
  atomic_add(w.tags[tagger], 1);
  w.reward[runner] += w.tag_penalty_for_runner;
  w.just_tagged[runner] = true;
  w.still_in_the_game[runner] = !w.runner_exits_game_after_tagged;
}

// A runner in reach of several taggers falls to the nearest. A tagger can tag many at once.
void tag_runners(World& w) {
  const auto where = [&](int agent) { return position(w, agent); };
  const auto taggers =
      neighbour_grid<NUM_TAGGERS, 1>(w, w.grid, w.grid_length, where, [](int) { return true; });
  w.each(NUM_RUNNERS, [&](int index) {
    const int runner = NUM_TAGGERS + index;
    if (!alive(w, runner)) return;
    const int tagger =
        taggers.nearest(where(runner), NOBODY, w.tagging_distance * w.grid_length)[0];
    if (tagger != NOBODY) tag(w, tagger, runner);
    if (!alive(w, runner)) return;
    atomic_add(w.runners_left, 1);
    if (w.steps >= w.time_limit) w.reward[runner] += w.end_of_game_reward_for_runner;
  });
}

bool step(World& w) {
  w.each(NUM_AGENTS, [&](int agent) {
    take_turn(w, agent);
    if (is_tagger(agent)) w.tags[agent] = 0;
    if (agent == 0) w.runners_left = 0;
  });
  tag_runners(w);
  w.each(NUM_TAGGERS, [&](int i) { w.reward[i] += float(w.tags[i]) * w.tag_reward_for_tagger; });
  return w.runners_left == 0;
}

// An observation is seven blocks, each with a slot for every agent observed, and then the time.
enum Block { X, Y, SPEED, ACCELERATION, DIRECTION, IS_TAGGER, IN_GAME, NUM_BLOCKS };
constexpr int SLOTS = OBS_SIZE / NUM_BLOCKS;
constexpr int NEAREST = FULL_OBSERVATION || SLOTS == 0 ? 1 : SLOTS;

// In `neighbours`, an agent's own index marks an empty slot.
void prepare(World& w) {
  if constexpr (!FULL_OBSERVATION) {
    const auto where = [&](int agent) { return position(w, agent); };
    const auto seen = neighbour_grid<NUM_AGENTS, NEAREST>(w, w.grid, w.grid_length, where,
                                                          [&](int i) { return is_seen(w, i); });
    w.each(seen.size(), [&](int place) {
      const int agent = seen.member(place);
      const auto found = seen.nearest(where(agent), agent);
      for (int slot = 0; slot < NEAREST; ++slot) {
        w.neighbours[agent][slot] = u16(found[slot] == NOBODY ? agent : found[slot]);
      }
    });
  }
}

// One agent's view of the others, relative to itself and scaled to about one.
struct View {
  const World& w;
  Obs obs;
  const int me;
  const Vec2 at = position(w, me);
  const float speed = w.speed[me], acceleration = w.acceleration[me], direction = w.direction[me];
  const float per_diagonal = 1.0f / (w.grid_length * 1.41421356f);
  const float per_speed = 1.0f / (w.max_speed + 1e-10f);

  void show_motion(int slot, int other) {
    obs[X * SLOTS + slot] = (w.loc_x[other] - at.x) * per_diagonal;
    obs[Y * SLOTS + slot] = (w.loc_y[other] - at.y) * per_diagonal;
    obs[SPEED * SLOTS + slot] = (w.speed[other] - speed) * per_speed;
    obs[ACCELERATION * SLOTS + slot] = (w.acceleration[other] - acceleration) * per_speed;
    obs[DIRECTION * SLOTS + slot] = (w.direction[other] - direction) * (1.0f / FULL_TURN);
  }

  void show_role(int slot, int other) {
    obs[IS_TAGGER * SLOTS + slot] = is_tagger(other);
    obs[IN_GAME * SLOTS + slot] = is_seen(w, other);
  }
};

void observe(const World& w, int agent, Obs obs, Share share = {}) {
  View view{w, obs, agent};
  const bool sees = is_seen(w, agent);
  if constexpr (FULL_OBSERVATION) {
    share.each(SLOTS, [&](int slot) {
      const int other = slot + (slot >= agent);
      view.show_role(slot, other);
      if (sees) view.show_motion(slot, other);
    });
  } else if (sees) {
    share.each(SLOTS, [&](int slot) {
      const int other = w.neighbours[agent][slot];
      if (other == agent) return;
      view.show_role(slot, other);
      view.show_motion(slot, other);
    });
  }
  if (sees) share.once([&] { obs[NUM_BLOCKS * SLOTS] = float(w.steps) / float(w.time_limit); });
}
