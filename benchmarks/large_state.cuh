// A small interpreter, whose branches and addresses depend on its data. No compiler vectorises it.

constexpr int INSTRUCTIONS = 2000;

template <class Memory>
u32 interpret(Memory memory, u32 accumulator) {
  u32 counter = 0;
  for (int i = 0; i < INSTRUCTIONS; ++i) {
    const u8 opcode = memory[counter++ % PROGRAM_BYTES];
    const int address = PROGRAM_BYTES + (accumulator >> 8) % (MEMORY_BYTES - PROGRAM_BYTES);
    switch (opcode % 6) {
      case 0:
        accumulator += memory[address];
        break;
      case 1:
        memory[address] = u8(accumulator);
        break;
      case 2:
        accumulator = accumulator * 5 + 1;
        break;
      case 3:
        accumulator ^= counter;
        break;
      default:
        ++accumulator;
    }
  }
  return accumulator;
}

void reset(World& w) {
  for (int i = 0; i < PROGRAM_BYTES; ++i) w.memory[i] = u8(i * i / 7);
}

bool step(World& w) {
  w.accumulator = interpret(w.memory, w.accumulator + w.action[0]);
  return false;
}

void observe(const World& w, int, Obs obs) { obs[0] = w.accumulator % 256; }

#ifndef __CUDACC__
// The same work with no engine around it.
extern "C" __attribute__((used)) void plain_loop(u8* memories, u32* accumulators, int count) {
  for (int env = 0; env < count; ++env) {
    accumulators[env] = interpret(memories + i64(env) * MEMORY_BYTES, accumulators[env]);
  }
}
#endif
