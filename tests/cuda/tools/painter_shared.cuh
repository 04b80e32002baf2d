// The same pattern, painted by several threads.

#include "painter.cuh"

void observe(const World& w, int agent, Obs obs, Share& share) {
  constexpr int HALF = OBS_SIZE / 2;
  share.each(HALF, [&](int place) { dab(w, agent, obs, place); });
  share.once([&] { dab(w, agent, obs, HALF); });
  share.each(2, [&](int odd) {
    share.each((OBS_SIZE - HALF - odd) / 2,
               [&](int i) { dab(w, agent, obs, HALF + 1 + 2 * i + odd); });
  });
}
