// The whole console: power, and one frame at a time.

#include "fetch.cuh"
#include "panel.cuh"

// A frame that has not ended by then is handed back as it is. That takes over 650 lines, so it has
// no rows left for ale-py to dim.
constexpr int MOST_INSTRUCTIONS = 25000;

Machine load_machine(const World& w) {
  Machine m = {};
  m.bus = w.chips[BUS];
  m.bank = w.chips[BANK];
  m.cycle = w.chips[CYCLE];
  place_beam(w, m, w.chips[BEAM]);
  m.cycles_allowed = w.chips[CYCLES_ALLOWED];
  m.code_start = NO_CODE;
  m.stale = ALL_OBJECTS;
  return m;
}

void store_machine(World& w, const Machine& m) {
  w.chips[BUS] = m.bus;
  w.chips[BANK] = m.bank;
  w.chips[CYCLE] = m.cycle;
  w.chips[BEAM] = beam_clocks(m);
}

void allow_lines(World& w, int last_line) {
  w.chips[CYCLES_ALLOWED] = (last_line + 1) * CYCLES_A_LINE;
}

// RAM keeps what it holds. The timer starts from a value of the caller's.
void reset_chips(World& w, int timer) {
  w.tia.fill(0);
  w.chips.fill(0);
  allow_lines(w, w.console[LAST_LINE]);
  w.chips[VSYNC_LONG_ENOUGH_AT] = NEVER;
  start_timer(w, 0, timer, 6);
  centre_paddles(w);
  Machine m = {};
  m.bank = FIRST_BANK;
  const u32 low = peek(w, m, RESET_VECTOR);
  Cpu cpu = {low | peek(w, m, RESET_VECTOR + 1) << 8, 0, 0, 0, 255};
  set_status(cpu, 0);
  store_cpu(w, cpu);
  store_machine(w, m);
}

// Keeps the count of cycles small. The position within the line stays as it is.
void forget_lines(World& w, Machine& m, int lines) {
  const int cycles = lines * CYCLES_A_LINE;
  m.cycle -= cycles;
  UNROLLED for (int moment = FIRST_MOMENT; moment <= LAST_MOMENT; ++moment) {
    w.chips[moment] = since(w.chips[moment], cycles);
  }
  int& vsync = w.chips[VSYNC_LONG_ENOUGH_AT];
  if (vsync != NEVER) vsync = max(vsync - cycles, 0);
}

void begin_frame(World& w, Machine& m) {
  const int lines = m.cycle / CYCLES_A_LINE;
  forget_lines(w, m, lines);
  place_beam(w, m, 0);
  w.tia[COLOUR_LOST] = u8(w.console[IS_PAL] & lines);
  w.chips[FRAME_START] = m.cycle;
  w.chips[SCREEN] ^= 1;
  w.chips[FRAME_UNFINISHED] = 1;
}

// Two screens take turns and are never cleared, so a frame that stops short leaves older rows
// showing.
CALLED void run_frame(World& w, u32 input, bool painting) {
  constexpr int FAR_TOO_MANY_LINES = 1 << 20;
  press(w, input);
  Machine m = load_machine(w);
  m.painting = painting;
  if (!w.chips[FRAME_UNFINISHED]) begin_frame(w, m);
  if (painting) resume_painting(w, m);
  m.instructions_left = MOST_INSTRUCTIONS;
  run_processor(w, m);
  catch_up(w, m, m.tia_touched_at * CLOCKS_A_CYCLE);
  if (painting) stop_painting(w, m);
  if (m.cycle > 2 * FAR_TOO_MANY_LINES * CYCLES_A_LINE) {
    forget_lines(w, m, FAR_TOO_MANY_LINES);
  }
  store_machine(w, m);
}
