// clang-format off
// The parameter `fault` plants one mistake and `hook` says where, so that all share a build.
// Each is on the line that names it.

constexpr int MOVES[3] = {-1, 0, 1};

int read_at(const int* row, int index) { return row[index]; }      // READS_IN_A_HELPER READS_A_TABLE
void write_at(int* row, int index) { row[index] = 1; }             // WRITES_IN_A_HELPER
int twice(int n) { return 2 * (n % 100); }
int deeper(int n) { return twice(n) + deeper(n + 1); }             // RECURSES
struct Hand {
  int count, cards[2];
};

int mistake(const World& w, int hook) {
  if (99 / w.n == 0) return 0;  // No hook is called on the zeros that come before a reset.
  if (w.hook != hook || w.n != 3 + w.late || w.steps < w.late) return 0;
  const int zero = w.n - 3 - w.late, four = zero + 4, least = zero - 2147483647 - 1;
  int row[4] = {}, grid[2][2] = {}, large[300] = {};
  int* pointer = row;
  Hand hand = {};
  switch (w.fault) {
    case DIVIDES: return 1 / zero;
    case TAKES_A_REMAINDER: return int(i64(1) % zero);
    case DIVIDES_THE_LEAST: return least / (zero - 1);
    case OVERFLOWS: return least * four;
    case OVERFLOWS_IN_THE_ENGINE: return abs(least);
    case SHIFTS_TOO_FAR: return 1 << (four * 8);
    case SHIFTS_BACKWARDS: return 1 >> -four;
    case CASTS: return int(1e10f + float(zero));
    case CASTS_NAN: return int(float(zero) / float(zero));
    case READS: return row[four];
    case WRITES: return row[zero - 1] = 1;
    case READS_THE_NEXT_ROW: return grid[0][four - 2];
    case WRITES_PAST_A_MEMBER: return hand.cards[four - 2] = 1;
    case READS_BY_POINTER: return *(pointer + four);
    case WRITES_BY_POINTER: return pointer[zero - 1] = 1;
    case READS_IN_A_HELPER: return read_at(large, 296 + four);
    case WRITES_IN_A_HELPER: write_at(row, four); break;
    case READS_A_TABLE: return read_at(MOVES, four - 1);
    case FOLLOWS_A_WILD_POINTER: return pointer[i64(four) << 50];
    case INDEXES_A_FIELD: return w.pos[four];
    case OVERFLOWS_IN_A_LAMBDA: w.each(1, [&](int i) { row[i] = least - four; }); break;
    case FAILS_AN_ASSERT: printf("zero is %d\n", zero); assert(zero != 0); break;
    case RECURSES: return deeper(zero);
    case SPINS: while (zero == 0) {} break;
    case SPINS_ROUND_A_HELPER: for (int i = 0; i < 1; i += zero) row[0] = twice(w.pos[0]); break;
    case IS_SLOW: for (int i = 0; i < 3000; ++i) row[0] ^= twice(i); break;
    case DOES_WHAT_IS_ALLOWED: return (1.0f / float(zero) > 0) + (-four << 2) + (3 << (27 + four) & 1) + int(u32(least) * 5 % 7) + int(&row[four] - row);
  }
  return row[0] & 1;
}

void reset(World& w) {
  w.n = 3;
  w.x = float(mistake(w, IN_RESET));
}

bool step(World& w) {
  ++w.n;
  w.x = float(mistake(w, IN_STEP));
  return false;
}

void prepare(World& w) { mistake(w, IN_PREPARE); }
bool alive(const World& w, int) { return mistake(w, IN_ALIVE) < 99; }
bool legal(const World& w, int, int) { return mistake(w, IN_LEGAL) < 99; }
bool out_of_time(const World& w) { return mistake(w, IN_OUT_OF_TIME) > 99; }

void observe(const World& w, int, Obs obs) {
  obs[0] = float(mistake(w, IN_OBSERVE));
}
