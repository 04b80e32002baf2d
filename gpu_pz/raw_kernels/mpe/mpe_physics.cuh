// The physics of the multi-agent particle environments: discs of unit mass with soft contacts.
//
// Bodies are the agents, adversaries first, then the fixed landmarks. The first NUM_SOLID bodies
// collide. Agents from FIRST_MOVER on can move, and the first NUM_SPEAKERS can speak.

constexpr int NUM_BODIES = NUM_AGENTS + NUM_LANDMARKS;
constexpr float TIME_STEP = 0.1f;
constexpr float DAMPING = 0.25f;
constexpr float CONTACT_FORCE = 100.0f;
constexpr float CONTACT_MARGIN = 0.001f;

enum Move { STAY, LEFT, RIGHT, DOWN, UP, NUM_MOVES };

constexpr bool is_adversary(int body) { return body < NUM_ADVERSARIES; }

constexpr float radius(int body) {
  return is_adversary(body) ? ADVERSARY_RADIUS : body < NUM_AGENTS ? AGENT_RADIUS : LANDMARK_RADIUS;
}

Vec2 position(const World& w, int body) { return vec2(w.position[body]); }
Vec2 velocity(const World& w, int agent) { return vec2(w.velocity[agent]); }
Vec2 offset(const World& w, int from, int to) { return position(w, to) - position(w, from); }
float distance(const World& w, int a, int b) { return length(offset(w, a, b)); }
bool touching(const World& w, int a, int b) { return distance(w, a, b) < radius(a) + radius(b); }

// As arithmetic: g++ turns a run of comparisons with one value into branches.
float one_hot(int chosen, int index) { return float(max(1 - abs(chosen - index), 0)); }

Vec2 either(bool first, Vec2 a, Vec2 b) { return {first ? a.x : b.x, first ? a.y : b.y}; }

// For a landmark that differs from env to env: the CPU vectorises choices, but not such an index.
Vec2 landmark_position(const World& w, int chosen) {
  Vec2 found = {};
  UNROLLED for (int landmark = 0; landmark < NUM_LANDMARKS; ++landmark) {
    found = either(landmark == chosen, position(w, NUM_AGENTS + landmark), found);
  }
  return found;
}

// How far `point` is from the nearest of the bodies from `first` to before `last`.
float distance_to_nearest(const World& w, Vec2 point, int first, int last) {
  float least = LARGEST_FLOAT;
  UNROLLED for (int body = first; body < last; ++body) {
    least = min(least, length_squared(position(w, body) - point));
  }
  return sqrt(least);
}

void scatter(World& w, int first, int last, float extent) {
  for (int body = first; body < last; ++body) {
    w.position[body][0] = w.uniform(-extent, extent);
    w.position[body][1] = w.uniform(-extent, extent);
  }
}

// Here and elsewhere, a template on the World is for a field that only some Specs have.
template <class W>
void choose_goal_and_scatter(W& w) {
  w.goal = w.integer(NUM_LANDMARKS);
  scatter(w, 0, NUM_BODIES, 1.0f);
}

// A discrete action is move + NUM_MOVES * word, or whichever of the two the agent is able to
// choose.
Vec2 steering(int action, int agent) {
  const int move = agent < NUM_SPEAKERS ? action % NUM_MOVES : action;
  return {float((move == RIGHT) - (move == LEFT)), float((move == UP) - (move == DOWN))};
}

float loudness(int action, int agent, int word) {
  return one_hot(agent < FIRST_MOVER ? action : action / NUM_MOVES, word);
}

// A continuous action gives a strength to each move, then to each word.
template <class Strengths>
Vec2 steering(Strengths strength, int) {
  const Vec2 heading = {strength[RIGHT] - strength[LEFT], strength[UP] - strength[DOWN]};
  return heading * (RULES_OF_2022 ? -1.0f : 1.0f);
}

template <class Strengths>
float loudness(Strengths strength, int agent, int word) {
  return strength[agent < FIRST_MOVER ? word : NUM_MOVES + word];
}

// The force on a. Coincident bodies have no direction to part in, and get none.
Vec2 contact_force(const World& w, int a, int b) {
  const Vec2 apart = offset(w, b, a);
  const float between = length(apart);
  const float overlap = radius(a) + radius(b) - between;
  const float penetration = softplus(overlap * (1.0f / CONTACT_MARGIN)) * CONTACT_MARGIN;
  return apart * (CONTACT_FORCE * penetration / max(between, 1e-30f));
}

Vec2 at_most(float top_speed, Vec2 velocity) {
  const float speed = length(velocity);
  return velocity * (speed > top_speed ? top_speed / speed : 1.0f);
}

// What drives the agents, unless a scenario brings a motor of its own.
struct PlainMotor {
  static float accel(const World&, int /*agent*/) { return 5.0f; }
  static Vec2 limited(const World&, int /*agent*/, Vec2 velocity) { return velocity; }
};

template <class Motor>
void integrate(World& w, int agent, Vec2 force) {
  const Vec2 before = velocity(w, agent);
  const Vec2 after = Motor::limited(w, agent, before * (1.0f - DAMPING) + force * TIME_STEP);
  assign(w.position[agent], position(w, agent) + (RULES_OF_2022 ? after : before) * TIME_STEP);
  assign(w.velocity[agent], after);
}

template <class Motor = PlainMotor>
void move_bodies(World& w) {
  Vec2 force[NUM_AGENTS] = {};
  UNROLLED for (int a = FIRST_MOVER; a < NUM_AGENTS; ++a) {
    force[a] = steering(w.action[a], a) * Motor::accel(w, a);
  }
  UNROLLED for (int a = 0; a < NUM_AGENTS; ++a) {
    UNROLLED for (int b = 0; b < NUM_SOLID; ++b) {
      if (b <= a) continue;
      const Vec2 push = contact_force(w, a, b);
      force[a] = force[a] + push;
      if (b < NUM_AGENTS) force[b] = force[b] - push;
    }
  }
  UNROLLED for (int a = FIRST_MOVER; a < NUM_AGENTS; ++a) integrate<Motor>(w, a, force[a]);
}

template <class W>
void speak(W& w) {
  UNROLLED for (int agent = 0; agent < NUM_SPEAKERS; ++agent) {
    for (int word = 0; word < NUM_WORDS; ++word) {
      w.speech[agent][word] = loudness(w.action[agent], agent, word);
    }
  }
}

template <class W, class Value>
void benchmark(W& w, int agent, Value value) {
  if constexpr (BENCHMARK_DATA) w.benchmark_data[agent] = value;
}

template <class W, class Value>
void benchmark(W& w, int agent, int column, Value value) {
  if constexpr (BENCHMARK_DATA) w.benchmark_data[agent][column] = value;
}

void reward_everyone(World& w, float reward) {
  UNROLLED for (int agent = 0; agent < NUM_AGENTS; ++agent) w.reward[agent] = reward;
}
