#include "fair.cuh"

bool legal(const World&, int agent, int action) { return action != (agent == RINGER ? 4 : 2); }
