// Observes each of the engine's functions at the action.

void reset(World&) {}

bool step(World& w) {
  w.x = w.action[0][0];
  return false;
}

void observe(const World& w, int, Obs obs) {
  obs[0] = sin(w.x);
  obs[1] = cos(w.x);
  obs[2] = exp(w.x);
  obs[3] = log(w.x);
  obs[4] = softplus(w.x);
  obs[5] = floor(w.x);
  obs[6] = w.x * 1e-20f;
  obs[7] = min(w.x, 0.0f);
  obs[8] = min(w.x, -0.0f);
  obs[9] = max(w.x, 0.0f);
  obs[10] = max(w.x, -0.0f);
  constexpr float HIGH = max(-1.0f, 0.0f);
  obs[11] = clamp(w.x, -1.0f, HIGH);
}
