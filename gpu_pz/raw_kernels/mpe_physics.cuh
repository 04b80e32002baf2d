// The physics of the multi-agent particle environments: discs of unit mass with soft contacts.
//
// Bodies are the agents, then NUM_LANDMARKS fixed landmarks. A scenario describes them with a
// struct of static functions: radius(body), collides(body), thrust(w, agent) and max_speed(w,
// agent).

constexpr int NUM_BODIES = NUM_AGENTS + NUM_LANDMARKS;
constexpr float TIME_STEP = 0.1f;
constexpr float DAMPING = 0.25f;
constexpr float CONTACT_FORCE = 100.0f;
constexpr float CONTACT_MARGIN = 0.001f;

enum Move { STAY, LEFT, RIGHT, DOWN, UP, NUM_MOVES };

Vec2 position(const World& w, int body) { return vec2(w.position[body]); }
Vec2 velocity(const World& w, int agent) { return vec2(w.velocity[agent]); }
float distance(const World& w, int a, int b) { return length(position(w, a) - position(w, b)); }

void scatter(World& w, int body, float extent) {
  w.position[body][0] = w.uniform(-extent, extent);
  w.position[body][1] = w.uniform(-extent, extent);
}

// A discrete action makes one move. A continuous one gives a strength to each.
Vec2 steering(int move) {
  return {float((move == RIGHT) - (move == LEFT)), float((move == UP) - (move == DOWN))};
}

template <class Strengths>
Vec2 steering(Strengths strength) {
  return {strength[RIGHT] - strength[LEFT], strength[UP] - strength[DOWN]};
}

template <class Bodies>
bool touching(const World& w, int a, int b) {
  return distance(w, a, b) < Bodies::radius(a) + Bodies::radius(b);
}

// The force on a. Coincident bodies have no direction to part in, and get none.
template <class Bodies>
Vec2 contact_force(const World& w, int a, int b) {
  const Vec2 apart = position(w, a) - position(w, b);
  const float between = length(apart);
  const float overlap = Bodies::radius(a) + Bodies::radius(b) - between;
  const float penetration = softplus(overlap * (1.0f / CONTACT_MARGIN)) * CONTACT_MARGIN;
  return apart * (CONTACT_FORCE * penetration / max(between, 1e-30f));
}

// The position moves first, with the old velocity.
void integrate(World& w, int agent, Vec2 force, float max_speed) {
  assign(w.position[agent], position(w, agent) + velocity(w, agent) * TIME_STEP);
  const Vec2 unlimited = velocity(w, agent) * (1.0f - DAMPING) + force * TIME_STEP;
  const float speed = length(unlimited);
  assign(w.velocity[agent], unlimited * (speed > max_speed ? max_speed / speed : 1.0f));
}

template <class Bodies>
void move_bodies(World& w) {
  Vec2 force[NUM_AGENTS];
  UNROLLED for (int a = 0; a < NUM_AGENTS; ++a) force[a] = Bodies::thrust(w, a);
  UNROLLED for (int a = 0; a < NUM_AGENTS; ++a) {
    UNROLLED for (int b = 0; b < NUM_BODIES; ++b) {
      if (b <= a || !Bodies::collides(a) || !Bodies::collides(b)) continue;
      const Vec2 push = contact_force<Bodies>(w, a, b);
      force[a] = force[a] + push;
      if (b < NUM_AGENTS) force[b] = force[b] - push;
    }
  }
  UNROLLED for (int a = 0; a < NUM_AGENTS; ++a) integrate(w, a, force[a], Bodies::max_speed(w, a));
}

// Appends values to an observation.
struct Report {
  Obs obs;
  int size = 0;

  void add(float value) { obs[size++] = value; }

  void add(Vec2 value) {
    add(value.x);
    add(value.y);
  }
};
