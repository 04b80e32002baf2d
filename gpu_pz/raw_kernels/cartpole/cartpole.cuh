// CartPole: push a cart left or right to keep the pole on it upright.

constexpr int PUSH_RIGHT = 1;

void reset(World& w) {
  w.x = w.uniform(w.low, w.high);
  w.x_dot = w.uniform(w.low, w.high);
  w.theta = w.uniform(w.low, w.high);
  w.theta_dot = w.uniform(w.low, w.high);
}

// Gymnasium keeps the total mass and the pole's moment apart from what they are derived from.
float fixed_or(float fixed, float derived) { return fixed < 0.0f ? derived : fixed; }

// The frictionless equations of motion (Florian, 2007), advanced by one Euler step.
void move(World& w, float force) {
  const float sine = sin(w.theta), cosine = cos(w.theta);
  const float per_mass = 1.0f / fixed_or(w.fixed_total_mass, w.masscart + w.masspole);
  const float moment = w.masspole * w.length;
  const float leverage = fixed_or(w.fixed_polemass_length, moment) * per_mass;
  const float push = force * per_mass + leverage * w.theta_dot * w.theta_dot * sine;
  const float inertia = w.length * (4.0f / 3.0f) - moment * per_mass * cosine * cosine;
  const float theta_acceleration = (w.gravity * sine - cosine * push) / inertia;
  const float x_acceleration = push - leverage * theta_acceleration * cosine;

  // Read once: after each write, the compiler would have to load it again.
  const float tau = w.tau;
  w.x += tau * w.x_dot;
  w.x_dot += tau * x_acceleration;
  w.theta += tau * w.theta_dot;
  w.theta_dot += tau * theta_acceleration;
}

bool step(World& w) {
  move(w, w.action[0] == PUSH_RIGHT ? w.force_mag : -w.force_mag);
  const bool fell = (abs(w.x) > w.x_threshold) | (abs(w.theta) > w.theta_threshold_radians);
  w.reward[0] = SUTTON_BARTO_REWARD ? (fell ? -1.0f : 0.0f) : 1.0f;
  return fell;
}

void observe(const World& w, int, Obs obs) {
  obs[0] = w.x;
  obs[1] = w.x_dot;
  obs[2] = w.theta;
  obs[3] = w.theta_dot;
}
