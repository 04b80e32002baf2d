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

CALLED bool find_code(World& w, Machine& m, u32 pc) {
  if (!is_plain_code(pc)) return false;
  m.code_start = pc / STRETCH * STRETCH + FIRST_PLAIN;
  m.code_end = m.code_start + PLAIN_BYTES;
  m.code = &w.rom[rom_place(m, m.code_start)];
  return true;
}

u32 fetch(World& w, Machine& m, u32 pc) {
  if (!is_in_running_code(m, pc) && !find_code(w, m, pc)) return fetch_from_anywhere(w, m, pc);
  const u8* code = m.code + (pc - m.code_start);
  return code[0] | code[1] << 8 | code[2] << 16;
}

CALLED Cpu execute(World& w, Machine& m, Cpu cpu) {
  const u32 bytes = fetch(w, m, cpu.pc);
  perform(w, m, cpu, {w.opcodes[bytes & 255], bytes >> 8});
  return cpu;
}

#ifdef __CUDACC__

// A warp's threads meet again where the inner loop ends. Its games are then on one line, and so
// mostly at the same instructions.
Cpu run_processor(World& w, Machine& m, Cpu cpu) {
  int line_end = m.cycle - cycle_in_line(m);
  NOT_UNROLLED while (m.instructions_left > 0) {
    line_end += CYCLES_A_LINE;
    while (m.instructions_left > 0 && m.cycle < line_end) {
      --m.instructions_left;
      cpu = execute(w, m, cpu);
    }
  }
  return cpu;
}

#else

// With its entry known, all of `perform` folds away but one mode and one operation. Gives whether
// the next instruction is in the running code too.
template <u32 ENTRY>
__attribute__((flatten)) bool perform_known(World& w, Machine& m, Cpu& cpu, const u8* code) {
  constexpr Instruction KNOWN = {ENTRY, 0};
  const u32 operand = KNOWN.length() == 3 ? code[1] | code[2] << 8 : code[1];
  perform(w, m, cpu, {ENTRY, operand});
  return may_jump(KNOWN.operation()) ? is_in_running_code(m, cpu.pc) : cpu.pc < m.code_end;
}

// clang-format off
#define OPCODE(H, L) case 0x##H##L: return perform_known<ENTRY_##H##L>(w, m, cpu, code);
#define SIXTEEN(H) \
  OPCODE(H, 0) OPCODE(H, 1) OPCODE(H, 2) OPCODE(H, 3) OPCODE(H, 4) OPCODE(H, 5) OPCODE(H, 6) \
  OPCODE(H, 7) OPCODE(H, 8) OPCODE(H, 9) OPCODE(H, A) OPCODE(H, B) OPCODE(H, C) OPCODE(H, D) \
  OPCODE(H, E) OPCODE(H, F)

bool perform_at(World& w, Machine& m, Cpu& cpu, const u8* code) {
  // A quarter of all instructions are a store of A to the zero page, and a test costs less than a
  // jump through a table.
  if (*code == 0x85) return perform_known<ENTRY_85>(w, m, cpu, code);
  u32 opcode = *code;
  asm("" : "+r"(opcode));  // Or the compiler puts that test back in the table.
  switch (opcode) {
    SIXTEEN(0) SIXTEEN(1) SIXTEEN(2) SIXTEEN(3) SIXTEEN(4) SIXTEEN(5) SIXTEEN(6) SIXTEEN(7)
    SIXTEEN(8) SIXTEEN(9) SIXTEEN(A) SIXTEEN(B) SIXTEEN(C) SIXTEEN(D) SIXTEEN(E) SIXTEEN(F)
  }
  __builtin_unreachable();
}
// clang-format on

CALLED Cpu run_processor(World& w, Machine& m, const Cpu& before) {
  Cpu cpu = before;
  while (--m.instructions_left >= 0) {
    if (!is_in_running_code(m, cpu.pc) && !find_code(w, m, cpu.pc)) {
      cpu = execute(w, m, cpu);
      continue;
    }
    const u64 origin = u64(m.code) - m.code_start;
    while (!RARELY(!perform_at(w, m, cpu, reinterpret_cast<const u8*>(origin + cpu.pc)))) {
      if (RARELY(--m.instructions_left < 0)) return Cpu(cpu);
    }
  }
  return Cpu(cpu);
}

#endif
