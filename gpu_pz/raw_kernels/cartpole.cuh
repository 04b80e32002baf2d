// CartPole: push a cart left or right to keep the pole on it upright.

constexpr int PUSH_RIGHT = 1;

void reset(World& w) {
  w.x = w.uniform(w.low, w.high);
  w.x_dot = w.uniform(w.low, w.high);
  w.theta = w.uniform(w.low, w.high);
  w.theta_dot = w.uniform(w.low, w.high);
}

// The frictionless equations of motion (Florian, 2007), advanced by one Euler step.
void move(World& w, float force) {
  const float sine = sin(w.theta), cosine = cos(w.theta);
  const float per_mass = 1.0f / (w.masscart + w.masspole);
  const float leverage = w.masspole * w.length * per_mass;
  const float push = force * per_mass + leverage * w.theta_dot * w.theta_dot * sine;
  const float inertia = w.length * (4.0f / 3.0f) - leverage * cosine * cosine;
  const float theta_acceleration = (w.gravity * sine - cosine * push) / inertia;
  const float x_acceleration = push - leverage * theta_acceleration * cosine;

  w.x += w.tau * w.x_dot;
  w.x_dot += w.tau * x_acceleration;
  w.theta += w.tau * w.theta_dot;
  w.theta_dot += w.tau * theta_acceleration;
}

bool step(World& w) {
  move(w, w.action[0] == PUSH_RIGHT ? w.force_mag : -w.force_mag);
  const bool fell = (abs(w.x) > X_THRESHOLD) | (abs(w.theta) > THETA_THRESHOLD);
  w.reward[0] = SUTTON_BARTO_REWARD ? (fell ? -1.0f : 0.0f) : 1.0f;
  return fell;
}

void observe(const World& w, int, Obs obs) {
  obs[0] = w.x;
  obs[1] = w.x_dot;
  obs[2] = w.theta;
  obs[3] = w.theta_dot;
}
