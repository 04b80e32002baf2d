// Fetches an instruction, and finds the code that performs it.

#include "processor.cuh"

// An opcode, and above it the bytes that follow. Code may lie anywhere, even in the chips'
// registers, which it reads as of the end of its cycles.
CALLED u32 fetch_from_anywhere(World& w, Machine& m, u32 pc) {
  const int start = m.cycle;
  u32 bytes = 0;
  Instruction in = {};
  NOT_UNROLLED for (u32 i = 0; i < max(in.length(), 1u); ++i) {
    bytes |= peek(w, m, pc + i) << 8 * i;
    in.entry = w.opcodes[bytes & 255];
    m.cycle = start + in.cycles();
  }
  m.cycle = start;
  return bytes;
}

// The CPU loads four bytes at once.
u32 bytes_at(const u8* code) {
  return code[0] | code[1] << 8 | code[2] << 16 | (ON_GPU ? 0 : u32(code[3]) << 24);
}

CALLED bool find_code(World& w, Machine& m, u32 pc) {
  if (!is_plain_code(pc)) return false;
  m.code_start = pc / STRETCH * STRETCH + FIRST_PLAIN;
  m.code = &w.rom[rom_place(m, m.code_start)];
  return true;
}

u32 fetch(World& w, Machine& m, u32 pc) {
  if (RARELY(pc - m.code_start >= PLAIN_BYTES) && !find_code(w, m, pc))
    return fetch_from_anywhere(w, m, pc);
  return bytes_at(m.code + (pc - m.code_start));
}

#ifdef __CUDACC__

void execute(World& w, Machine& m, Cpu& cpu) {
  const u32 bytes = fetch(w, m, cpu.pc);
  perform(w, m, cpu, {w.opcodes[bytes & 255], u16(bytes >> 8)});
}

#else

// With its entry known, all of `perform` folds away but one mode and one operation.
template <u32 ENTRY>
__attribute__((flatten)) void perform_known(World& w, Machine& m, Cpu& cpu, u32 operand) {
  perform(w, m, cpu, {ENTRY, operand});
}

// clang-format off
#define OPCODE(H, L) case 0x##H##L: return perform_known<ENTRY_##H##L>(w, m, cpu, u16(bytes >> 8));
#define SIXTEEN(H) \
  OPCODE(H, 0) OPCODE(H, 1) OPCODE(H, 2) OPCODE(H, 3) OPCODE(H, 4) OPCODE(H, 5) OPCODE(H, 6) \
  OPCODE(H, 7) OPCODE(H, 8) OPCODE(H, 9) OPCODE(H, A) OPCODE(H, B) OPCODE(H, C) OPCODE(H, D) \
  OPCODE(H, E) OPCODE(H, F)

void execute(World& w, Machine& m, Cpu& cpu) {
  const u32 bytes = fetch(w, m, cpu.pc);
  switch (bytes & 255) {
    SIXTEEN(0) SIXTEEN(1) SIXTEEN(2) SIXTEEN(3) SIXTEEN(4) SIXTEEN(5) SIXTEEN(6) SIXTEEN(7)
    SIXTEEN(8) SIXTEEN(9) SIXTEEN(A) SIXTEEN(B) SIXTEEN(C) SIXTEEN(D) SIXTEEN(E) SIXTEEN(F)
  }
}
// clang-format on

#endif
