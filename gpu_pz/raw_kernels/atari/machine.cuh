// What the chips share while a frame runs. Between frames it lies in `w.chips`.
//
// Where the Arcade Learning Environment departs from the hardware, these files follow it.

#include "pixels.cuh"
#include "tia_registers.cuh"

constexpr int CYCLES_A_LINE = 76, CLOCKS_A_CYCLE = 3;
constexpr int CLOCKS_A_LINE = CYCLES_A_LINE * CLOCKS_A_CYCLE;
constexpr int HORIZONTAL_BLANK = CLOCKS_A_LINE - WIDTH;

// The CPU has a copy of each instruction's code, and calls what is long or rare. On the GPU a call
// would put the World in local memory, and a warp runs faster through code that its threads share.
#ifdef __CUDACC__
#define CALLED
#else
#define CALLED __attribute__((noinline, flatten))
#endif

#define RARELY(condition) __builtin_expect(bool(condition), false)

// The row that is being painted, as screen.cuh describes one. Its list is `w.colour_changes`.
struct Line {
  Pixels low, high;
  u32 first_colours, colours;
  int changes;
};

struct Machine {
  // The last byte on the data bus.
  u32 bus;
  u32 bank;
  // The stretch of plain code that is running: its addresses, and its bytes.
  u32 code_start, code_end;
  const u8* code;
  // Counted from the start of the line in which the frame began.
  int cycle, cycles_allowed;
  // A frame is drawn as far as the cycle at which the program last touched the TIA.
  int tia_touched_at;
  int instructions_left;
  // The beam's row of the picture, the clock of that row's first pixel, and the pixels since.
  int row, row_start, x;
  // The beam has nothing to do until after this clock.
  int beam_due;
  // A bit for each object whose shape must be worked out again.
  u32 stale;
  bool painting;
  Pixels shapes[OBJECTS];
  Line line;
};

constexpr int NEVER = 0x7fffffff;

// A difference that wraps, since a game may leave a moment behind for good.
int since(int now, int then) { return int(u32(now) - u32(then)); }
