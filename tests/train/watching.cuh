void reset(World&) {}
bool step(World&) { return false; }
void observe(const World&, int, Obs) {}
