// Runs the processor: fetches each instruction, and finds the code that performs it.

#include "processor.cuh"

Cpu load_cpu(const World& w) {
  const u32 registers = w.chips[REGISTERS];
  Cpu cpu = {u32(w.chips[PC]), registers & 255, registers >> 8 & 255, registers >> 16 & 255,
             registers >> 24};
  set_status(cpu, w.chips[STATUS]);
  return cpu;
}

void store_cpu(World& w, const Cpu& cpu) {
  w.chips[PC] = cpu.pc & 0xffff;
  w.chips[REGISTERS] = int(cpu.a | cpu.x << 8 | cpu.y << 16 | cpu.sp << 24);
  w.chips[STATUS] = status(cpu);
}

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

#ifdef __CUDACC__

u32 fetch(World& w, Machine& m, u32 pc) {
  if (!is_in_running_code(m, pc) && !find_code(w, m, pc)) return fetch_from_anywhere(w, m, pc);
  const u8* code = m.code + (pc - m.code_start);
  return code[0] | code[1] << 8 | code[2] << 16;
}

// A warp's threads meet again where the inner loop ends. Its games are then on one line, and so
// mostly at the same instructions.
void run_processor(World& w, Machine& m) {
  Cpu cpu = load_cpu(w);
  int line_end = m.cycle - cycle_in_line(m);
  NOT_UNROLLED while (m.instructions_left > 0) {
    line_end += CYCLES_A_LINE;
    while (m.instructions_left > 0 && m.cycle < line_end) {
      --m.instructions_left;
      const u32 bytes = fetch(w, m, cpu.pc);
      perform(w, m, cpu, {w.opcodes[bytes & 255], bytes >> 8});
    }
  }
  store_cpu(w, cpu);
}

#else

// The CPU's registers hold a copy of these two of the Machine's, so that an instruction need not
// wait for the one before it to store them.
struct Counts {
  int cycle, instructions_left;
};

Counts counts_of(const Machine& m) { return {m.cycle, m.instructions_left}; }

void set_counts(Machine& m, Counts counts) {
  m.cycle = counts.cycle;
  m.instructions_left = counts.instructions_left;
}

// With its entry known, all of `perform` folds away but one mode and one operation.
template <u32 ENTRY>
__attribute__((flatten)) void perform_known(World& w, Machine& m, Cpu& cpu, Counts& counts,
                                            const u8* code) {
  constexpr Instruction KNOWN = {ENTRY, 0};
  const u32 operand = KNOWN.length() == 3 ? code[1] | code[2] << 8 : code[1];
  set_counts(m, counts);
  perform(w, m, cpu, {ENTRY, operand});
  counts = counts_of(m);
  if (may_jump(KNOWN.operation()) && RARELY(cpu.pc < m.code_start)) m.code_end = 0;
}

// clang-format off
#define OPCODE(H, L) case 0x##H##L: return perform_known<ENTRY_##H##L>(w, m, cpu, counts, code);
#define SIXTEEN(H) \
  OPCODE(H, 0) OPCODE(H, 1) OPCODE(H, 2) OPCODE(H, 3) OPCODE(H, 4) OPCODE(H, 5) OPCODE(H, 6) \
  OPCODE(H, 7) OPCODE(H, 8) OPCODE(H, 9) OPCODE(H, A) OPCODE(H, B) OPCODE(H, C) OPCODE(H, D) \
  OPCODE(H, E) OPCODE(H, F)

void perform_at(World& w, Machine& m, Cpu& cpu, Counts& counts, const u8* code) {
  // A quarter of all instructions store A in the zero page, and a test costs less than the switch.
  if (__builtin_expect_with_probability(*code == 0x85, true, 0.25)) {
    return perform_known<ENTRY_85>(w, m, cpu, counts, code);
  }
  switch (*code) {
    SIXTEEN(0) SIXTEEN(1) SIXTEEN(2) SIXTEEN(3) SIXTEEN(4) SIXTEEN(5) SIXTEEN(6) SIXTEEN(7)
    SIXTEEN(8) SIXTEEN(9) SIXTEEN(A) SIXTEEN(B) SIXTEEN(C) SIXTEEN(D) SIXTEEN(E) SIXTEEN(F)
  }
}
// clang-format on

// The registers pass through `w.chips`, which keeps the caller's out of memory.
CALLED void perform_from_anywhere(World& w, Machine& m) {
  Cpu cpu = load_cpu(w);
  const u32 bytes = fetch_from_anywhere(w, m, cpu.pc);
  perform(w, m, cpu, {w.opcodes[bytes & 255], bytes >> 8});
  store_cpu(w, cpu);
  m.code_end = 0;
}

// Only the running code's end is tested, since any other way out of it clears `m.code_end`.
CALLED void run_processor(World& __restrict w, Machine& __restrict m) {
  Cpu cpu = load_cpu(w);
  Counts counts = counts_of(m);
  u64 origin = 0;
  while (!RARELY(--counts.instructions_left < 0)) {
    if (RARELY(cpu.pc >= m.code_end)) {
      if (!find_code(w, m, cpu.pc)) {
        store_cpu(w, cpu);
        set_counts(m, counts);
        perform_from_anywhere(w, m);
        counts = counts_of(m);
        cpu = load_cpu(w);
        continue;
      }
      origin = u64(m.code) - m.code_start;
    }
    perform_at(w, m, cpu, counts, reinterpret_cast<const u8*>(origin + cpu.pc));
  }
  store_cpu(w, cpu);
}

#endif
