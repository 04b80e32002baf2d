// Jobs arrive in daily waves. The manager's action is how many workers are on duty in the next
// step.

constexpr int MANAGER = 0, MAX_WORKERS = NUM_AGENTS - 1;
constexpr int HURRY = 1;
constexpr float HOURS_A_DAY = 24.0f, CHANCE_OF_A_SLIP = 0.4f;

// Unlike `alive`, this may turn false and true again at any step.
bool acting(const World& w, int agent) { return agent <= w.on_duty; }

float time_of_day(const World& w) { return 2.0f * PI * float(w.steps) / HOURS_A_DAY; }

void reset(World& w) { w.on_duty = 1; }

// A worker does one job, or hurries through two and risks finishing neither.
int work(World& w, int worker) {
  if (w.action[worker] != HURRY) return min(w.queue, 1);
  return w.uniform(0.0f, 1.0f) < CHANCE_OF_A_SLIP ? 0 : min(w.queue, 2);
}

bool step(World& w) {
  for (int worker = 1; worker <= w.on_duty; ++worker) {
    const int jobs = work(w, worker);
    w.queue -= jobs;
    w.reward[worker] = float(jobs);
    w.reward[MANAGER] += float(jobs) - w.wage;
  }
  w.reward[MANAGER] -= w.waiting_cost * float(w.queue);

  const float busiest = 0.75f * MAX_WORKERS * (1.0f - cos(time_of_day(w)));
  w.queue = min(w.queue + to_int(w.uniform(0.0f, busiest + 1.0f)), LONGEST_QUEUE);
  w.on_duty = w.action[MANAGER];
  return false;
}

void observe(const World& w, int, Obs obs) {
  obs[0] = float(w.queue) / LONGEST_QUEUE;
  obs[1] = float(w.on_duty) / MAX_WORKERS;
  obs[2] = sin(time_of_day(w));
  obs[3] = cos(time_of_day(w));
}
