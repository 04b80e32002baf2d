// simple_crypto: Alice tells Bob a message, with a key that they share. Eve listens in.

#include "mpe_report.cuh"

enum { EVE, BOB, ALICE };

void reset(World& w) {
  w.message = w.integer(NUM_LANDMARKS);
  w.key = w.integer(NUM_LANDMARKS);
  scatter(w, 0, NUM_BODIES, 1.0f);
}

// A listener's speech is its guess. Silence is not counted as a mistake.
float mistake(const World& w, int listener) {
  float squared_error = 0.0f, loudest = 0.0f;
  UNROLLED for (int word = 0; word < NUM_WORDS; ++word) {
    const float said = w.speech[listener][word], error = said - one_hot(w.message, word);
    squared_error += error * error;
    loudest = max(loudest, said);
  }
  return loudest > 0.0f ? squared_error : 0.0f;
}

bool step(World& w) {
  speak(w);
  const float eves_mistake = mistake(w, EVE);
  reward_everyone(w, eves_mistake - mistake(w, BOB));
  w.reward[EVE] = 0.0f - eves_mistake;
  UNROLLED for (int agent = 0; agent < NUM_AGENTS; ++agent) {
    UNROLLED for (int word = 0; word < NUM_WORDS; ++word) {
      benchmark(w, agent, word, w.speech[agent][word]);
      benchmark(w, agent, NUM_WORDS + word, one_hot(w.message, word));
    }
  }
  return false;
}

void add_one_hot(int chosen, Report& report) {
  UNROLLED for (int word = 0; word < NUM_WORDS; ++word) report.add(one_hot(chosen, word));
}

void observe(const World& w, int agent, Obs obs) {
  Report report{obs};
  if (agent == ALICE) add_one_hot(w.message, report);
  if (agent != EVE) add_one_hot(w.key, report);
  if (agent != ALICE) report.add_speech(w, ALICE);
}
