// The TIA as the processor sees it. Sound is left out.

#include "panel.cuh"
#include "tia_picture.cuh"

int cycle_in_line(const Machine& m) { return u32(m.cycle) % CYCLES_A_LINE; }

// The TIA drives only the top two bits. The beam must have caught up for a collision.
u32 read_tia(const World& w, const Machine& m, u32 address) {
  const u32 input = address % 16;
  u32 top = 0;
  if (input < INPT0) {
    top = w.chips[COLLISIONS] >> 2 * input & 3;
  } else if (input < INPT4) {
    top = paddle_charged(w, m, input - INPT0) << 1;
  } else if (input <= INPT5) {
    top = (~w.chips[TRIGGERS] >> (input - INPT4) & 1) << 1;
  }
  return top << 6 | (m.bus & 0x3f);
}

// Where an object lands that is reset now.
int landing(const World& w, const Machine& m, int object) {
  const int clock = cycle_in_line(m) * CLOCKS_A_CYCLE, player = object <= PLAYER1;
  const int after_hmove = since(m.cycle, w.chips[HMOVE_AT]);
  if (object == MISSILE0 && after_hmove == 20 && clock == 69) return 8;
  if (object == MISSILE1 && after_hmove == 3 && clock == 18) return 3;
  if (object == BALL && after_hmove == 7 && clock == 30) return 6;
  return clock < HORIZONTAL_BLANK ? 2 + player : (clock - HORIZONTAL_BLANK + 4 + player) % WIDTH;
}

enum Overlap { CLEAR_OF_COPIES, AS_A_COPY_STARTS, WITHIN_A_COPY };

// For each value of NUSIZ's low bits, a digit says which of the copies 16, 32 and 64 pixels on
// exist.
u32 later_copies(u32 nusiz) { return 0x06043210 >> nusiz % 8 * 4 & 7; }

Overlap overlap_of_reset(const World& w, int player, int x) {
  constexpr int STARTING = 4;
  const u32 nusiz = w.tia[NUSIZ0 + player];
  int past = (x - w.tia[POSITION + player] + WIDTH) % WIDTH;
  const int copy = past / 16;
  if (copy == 1 || copy == 2 || copy == 4) past -= later_copies(nusiz) & copy ? copy * 16 : 0;
  if (past < STARTING) return AS_A_COPY_STARTS;
  return past < STARTING + 8 * player_scale(nusiz) ? WITHIN_A_COPY : CLEAR_OF_COPIES;
}

// How far an HMOVE moves an object to the right, which depends on when in the line it comes.
int motion(u32 hm_register, int cycle) {
  const int left = i8(hm_register) >> 4, pulses_missed = (3 * cycle + 1) / 4;
  if (cycle <= 20) return max(-left, pulses_missed - 9);
  return cycle == 75 ? -left : min(0, 47 - pulses_missed - left);
}

void hmove(World& w, Machine& m) {
  const int cycle = cycle_in_line(m);
  if (w.console[BLANKS_EDGE] && (cycle <= 20 || cycle == 75)) w.tia[BLANKING_EDGE] = 1;
  UNROLLED for (int object = PLAYER0; object <= BALL; ++object) {
    const u32 wanted = w.tia[HMP0 + object];
    if (wanted >> 4 || cycle > 12) move_right(w, m, object, motion(wanted, cycle));
  }
  show_first_copies(w, m);
  m.stale |= (w.tia[STARS] != 0) << MISSILE0;
  w.tia[STARS] = 0;
  w.chips[HMOVE_AT] = m.cycle;
}

// The colour clocks for which the beam goes on as before.
int delay_of(const World& w, const Machine& m, u32 name) {
  constexpr u64 ONE = 1, BY_1 = ONE << VBLANK | 3 * ONE << REFP0 | 3 * ONE << GRP0;
  constexpr u64 BY_8 = 3 * ONE << NUSIZ0 | 3 * ONE << RESM0;
  if (name - PF0 < 3) return 0x3254 >> m.cycle % 4 * 4 & 15;
  if (name - RESP0 < 2) {
    const int player = name - RESP0;
    return overlap_of_reset(w, player, landing(w, m, player)) == WITHIN_A_COPY ? 11 : 0;
  }
  return (BY_1 >> name & 1) + 8 * (BY_8 >> name & 1);
}

// Whether the beam must catch up before this write. Most writes repeat what a register holds.
bool affects_picture(const World& w, const Machine& m, u32 name, u32 value) {
  constexpr u64 ONE = 1, STROBES = 31 * ONE << RESP0 | ONE << HMOVE | ONE << CXCLR;
  constexpr u64 COLOURS = 15 * ONE << COLUP0;
  constexpr u64 UNSEEN = ONE << VSYNC | 3 * ONE << WSYNC | 63 * ONE << AUDC0 | 3 * ONE << HMP0 |
                         3 * ONE << HMM1 | ONE << HMCLR | ~(2 * (ONE << CXCLR) - 1);
  if ((m.painting ? UNSEEN : UNSEEN | COLOURS) >> name & 1) return false;
  if (STROBES >> name & 1 || w.tia[name] != value) return true;
  if (name == GRP0) return w.tia[OLD_GRP1] != w.tia[GRP1];
  if (name == GRP1) return w.tia[OLD_GRP0] != w.tia[GRP0] || w.tia[OLD_ENABL] != w.tia[ENABL];
  if (name == CTRLPF) return w.tia[REFLECTING] != (value & REFLECT_PLAYFIELD);
  return name - NUSIZ0 < 2 && w.tia[HIDDEN0 + name - NUSIZ0];
}

// For a write that the beam has caught up with.
void change_picture(World& w, Machine& m, u32 name, u32 value) {
  const u32 before = w.tia[name], n = name & 1;
  if (name - RESP0 >= 5) w.tia[name] = u8(value);
  switch (name) {
    case VBLANK:
      if (before & ~value & GROUND_PADDLES) w.chips[GROUNDED_UNTIL] = m.cycle;
      break;
    case NUSIZ0:
    case NUSIZ1:
      w.tia[HIDDEN0 + n] = 0;
      m.stale |= (bit(PLAYER0) | bit(MISSILE0)) << n;
      break;
    case CTRLPF:
      if (cycle_in_line(m) * CLOCKS_A_CYCLE < HORIZONTAL_BLANK + 79) latch_reflection(w, m);
      m.stale |= bit(BALL);
      break;
    case REFP0:
    case VDELP0:
      m.stale |= bit(PLAYER0);
      break;
    case REFP1:
    case VDELP1:
      m.stale |= bit(PLAYER1);
      break;
    case PF0:
    case PF1:
    case PF2:
      m.stale |= bit(PLAYFIELD);
      break;
    case RESP0:
    case RESP1:
      w.tia[HIDDEN0 + n] = overlap_of_reset(w, n, landing(w, m, n)) != AS_A_COPY_STARTS;
      [[fallthrough]];
    case RESM0:
    case RESM1:
    case RESBL:
      w.tia[name] = u8(landing(w, m, name - RESP0));
      m.stale |= bit(name - RESP0);
      break;
    case GRP0:
      m.stale |= (~w.tia[VDELP0] & 1) << PLAYER0 | (w.tia[VDELP1] & 1) << PLAYER1;
      w.tia[OLD_GRP1] = w.tia[GRP1];
      break;
    case GRP1:
      m.stale |= (w.tia[VDELP0] & 1) << PLAYER0 | (~w.tia[VDELP1] & 1) << PLAYER1 |
                 (w.tia[VDELBL] & 1) << BALL;
      w.tia[OLD_GRP0] = w.tia[GRP0];
      w.tia[OLD_ENABL] = w.tia[ENABL];
      break;
    case ENAM0:
    case ENAM1:
    case ENABL:
      m.stale |= bit(MISSILE0 + name - ENAM0);
      break;
    case VDELBL:
      m.stale |= bit(BALL);
      break;
    case HMM0:
      if (before >> 4 == 7 && value >> 4 == 6 && since(m.cycle, w.chips[HMOVE_AT]) == 21) {
        w.tia[STARS] = 4;
      }
      break;
    case RESMP0:
    case RESMP1:
      if (before & ~value & ENABLED) {
        const int middle = 4 * player_scale(w.tia[NUSIZ0 + n]);
        w.tia[POSITION + MISSILE0 + n] = u8((w.tia[POSITION + PLAYER0 + n] + middle) % WIDTH);
      }
      m.stale |= bit(MISSILE0 + n);
      break;
    case HMOVE:
      hmove(w, m);
      break;
    case CXCLR:
      w.chips[COLLISIONS] = 0;
      break;
  }
}

// The processor stops after the present instruction.
void end_frame(World& w, Machine& m) {
  w.chips[FRAME_UNFINISHED] = 0;
  m.instructions_left = 0;
}

void write_vsync(World& w, Machine& m, u32 value) {
  if (value & ENABLED) {
    w.chips[VSYNC_LONG_ENOUGH_AT] = m.cycle + CYCLES_A_LINE;
  } else if (m.cycle >= w.chips[VSYNC_LONG_ENOUGH_AT]) {
    w.chips[VSYNC_LONG_ENOUGH_AT] = NEVER;
    end_frame(w, m);
  }
}

void write_register(World& w, Machine& m, u32 name, u32 value) {
  if (affects_picture(w, m, name, value)) {
    catch_up(w, m, m.cycle * CLOCKS_A_CYCLE + delay_of(w, m, name));
    change_picture(w, m, name, value);
  } else if (name == VSYNC) {
    write_vsync(w, m, value);
  } else if (name == HMCLR) {
    UNROLLED for (int object = PLAYER0; object <= BALL; ++object) w.tia[HMP0 + object] = 0;
  } else if (name < HMOVE) {
    w.tia[name] = u8(value);
  }
}

#ifdef __CUDACC__

void write_named(World& w, Machine& m, u32 name, u32 value) { write_register(w, m, name, value); }

#else

// With its name known, all of `write_register` folds away but that register's part.
template <u32 NAME>
CALLED void write_known(World& w, Machine& m, u32 value) {
  write_register(w, m, NAME, value);
}

template <u32... NAMES>
void write_named(World& w, Machine& m, u32 name, u32 value) {
  if constexpr (sizeof...(NAMES) < TIA_ADDRESSES) {
    write_named<NAMES..., sizeof...(NAMES)>(w, m, name, value);
  } else {
    using Write = void (*)(World&, Machine&, u32);
    static constexpr Write WRITES[] = {write_known<NAMES>...};
    WRITES[name](w, m, value);
  }
}

#endif

// Whether a write of what the register already holds does nothing at all.
bool only_holds(u32 name) {
  constexpr u64 ONE = 1, BEFORE_STROBES = 15 * ONE << COLUP0 | 31 * ONE << REFP0;
  return (BEFORE_STROBES | 63 * ONE << AUDC0 | 8191 * ONE << ENAM0) >> name & 1;
}

void write_tia(World& w, Machine& m, u32 address, u32 value) {
  const u32 name = address % TIA_ADDRESSES;
  m.tia_touched_at = m.cycle;
  if (RARELY(m.cycle >= m.cycles_allowed)) end_frame(w, m);
  if (name == WSYNC) {
    m.cycle = (u32(m.cycle) + CYCLES_A_LINE - 1) / CYCLES_A_LINE * CYCLES_A_LINE;
  } else if (w.tia[name] != value || !only_holds(name)) {
    write_named(w, m, name, value);
  }
}
