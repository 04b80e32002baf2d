// An SIR epidemic in made-up regions, a week a step. The World is declared in epidemic.py.

constexpr int PLANNER = NUM_REGIONS;

bool acting(const World& w, int agent) { return agent != PLANNER || w.steps % BUDGET_WEEKS == 0; }

// The planner has no mask, so this is asked only of regions.
bool legal(const World& w, int region, int stringency) {
  return w.cooldown[region] == 0 || stringency == w.stringency[region];
}

void reset(World& w) {
  w.strain = exp(w.normal(0.0f, 0.1f));
  for (int region = 0; region < NUM_REGIONS; ++region) {
    w.infected[region] = w.uniform(0.0f, 0.001f);
    w.susceptible[region] = 1.0f - w.infected[region];
  }
}

void take_decisions(World& w) {
  // `w.steps` already counts this week, so it is one more than when `acting` was asked.
  if (w.steps % BUDGET_WEEKS == 1) w.subsidy = w.action[PLANNER];
  for (int region = 0; region < NUM_REGIONS; ++region) {
    const int chosen = to_int(w.action[region][0]);
    w.cooldown[region] = chosen != w.stringency[region] ? COOLDOWN : max(w.cooldown[region] - 1, 0);
    w.stringency[region] = chosen;
  }
}

float closed(const World& w, int region) { return float(w.stringency[region]) / STRICTEST; }

float infected_in_all(const World& w) {
  float total = 0.0f;
  for (int region = 0; region < NUM_REGIONS; ++region) {
    total += w.population[region] * w.infected[region];
  }
  return total;
}

void spread(World& w) {
  const float elsewhere = infected_in_all(w);
  for (int region = 0; region < NUM_REGIONS; ++region) {
    // People who are paid to stay at home are likelier to do so.
    const float compliance = 0.4f + 0.4f * w.subsidy[w.kind[region]];
    const float contacts = w.contacts[region] * (1.0f - compliance * closed(w, region));
    const float met = (1.0f - w.travel) * w.infected[region] + w.travel * elsewhere;
    const float cases = w.susceptible[region] * (1.0f - exp(-w.strain * contacts * met));
    w.susceptible[region] -= cases;
    w.infected[region] += cases - w.recovery * w.infected[region];
  }
}

// A subsidy only moves money, so it is no gain to the planner, and the taxes for it do harm.
void pay(World& w) {
  for (int region = 0; region < NUM_REGIONS; ++region) {
    const float without_a_bed = max(w.infected[region] - w.beds[region], 0);
    const float illness = w.infected[region] + w.overload_cost * without_a_bed;
    const float lost_output = w.closing_cost * closed(w, region) * closed(w, region);
    const float subsidy = w.subsidy[w.kind[region]];
    w.reward[region] = -illness - lost_output * (1.0f - 0.5f * subsidy);
    w.reward[PLANNER] -=
        w.population[region] * (illness + lost_output + w.tax_cost * subsidy * subsidy);
  }
}

bool step(World& w) {
  take_decisions(w);
  spread(w);
  pay(w);
  return false;
}

void observe(const World& w, int agent, Obs obs) {
  if (agent == PLANNER) {
    auto seen = obs.planner();
    seen.week = w.steps;
    for (int region = 0; region < NUM_REGIONS; ++region) {
      const int kind = w.kind[region];
      seen.susceptible[kind] += w.population[region] * w.susceptible[region];
      seen.infected[kind] += w.population[region] * w.infected[region];
      seen.closed[kind] += w.population[region] * closed(w, region);
    }
  } else {
    auto seen = obs.regions();
    seen.week = w.steps;
    seen.susceptible = w.susceptible[agent];
    seen.infected = w.infected[agent];
    seen.contacts = w.strain * w.contacts[agent];
    seen.beds = w.beds[agent];
    seen.subsidy = w.subsidy[w.kind[agent]];
    seen.stringency = w.stringency[agent];
    seen.cooldown = w.cooldown[agent];
  }
}
