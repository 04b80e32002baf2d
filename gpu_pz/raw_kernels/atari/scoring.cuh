// A game's reward, lives and end, worked out from its RAM as ale-py reports them.
//
// The game is data: w.scoring holds its formulas from envs/_atari/formulas.py, as rows that each
// combine the value in hand with one operand. What they remember is in w.tally.
//
// A reset calls clear_score, and then score_frame after the frames that it goes on to play: mode
// selection, the holds of RESET and the starting actions. Their rewards are
// dropped, and they are all played even if game_over is true meanwhile. Outside a reset, no frame
// is played once game_over is true.

// In the console's RAM or, from 0x1000 on, in the cartridge's.
int byte_of_ram(const World& w, int address) {
  constexpr int IN_CARTRIDGE = 0x1000, BYTES = 128;
  if (HAS_EXTRA_RAM && address & IN_CARTRIDGE) return w.extra_ram[address % BYTES];
  return w.ram[address % BYTES];
}

namespace formulas {

// Each further player has a reward and a score after these.
enum Tally { REWARD, SCORE, LIVES, OVER, LIVES_WHEN_OVER, OUT };
constexpr int reward_slot(int player) { return player ? OUT - 1 + 2 * player : REWARD; }

enum Column { OPERATION, SOURCE, OPERAND };

// These two are in the order of formulas.py's.
enum class From { NUMBER, RAM, TALLY, SAVED };
// clang-format off
enum class Do {
  STOP, LOAD, SAVE, STORE, SCORE, SKIP, SKIP_IF, SKIP_UNLESS,
  ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, MASK, SHIFT, MIN, MAX,
  EQUAL, UNEQUAL, LESS, AT_MOST, GREATER, AT_LEAST, BCD, DIGIT, COUNT, PIECES
};
// clang-format on

constexpr int BLANK_DIGIT = 10;

// Left operands that wait for their right ones. An array would put them in local memory.
class Saved {
  int newest = 0, middle = 0, oldest = 0;

 public:
  void push(int value) {
    oldest = middle;
    middle = newest;
    newest = value;
  }

  int pop() {
    const int value = newest;
    newest = middle;
    middle = oldest;
    return value;
  }
};

int count_bytes(const World& w, int wanted, int first, int last) {
  int found = 0;
  NOT_UNROLLED for (int at = first; at <= last; ++at) found += byte_of_ram(w, at) == wanted;
  return found;
}

int count_pieces(const World& w, int sign, int first, int last) {
  int found = 0;
  NOT_UNROLLED for (int at = first; at <= last; ++at) {
    found += max(sign * i8(byte_of_ram(w, at)), 0);
  }
  return found;
}

void work_out(World& w) {
  Saved saved;
  int value = 0;
  for (int row = w.tally.size();; ++row) {
    int operand = w.scoring[row][OPERAND];
    const From source = From(w.scoring[row][SOURCE]);
    if (source == From::RAM) {
      operand = byte_of_ram(w, operand);
    } else if (source == From::TALLY) {
      operand = w.tally[operand];
    } else if (source == From::SAVED) {
      operand = value;
      value = saved.pop();
    }
    // clang-format off
    switch (Do(w.scoring[row][OPERATION])) {
      case Do::STOP:        return;
      case Do::LOAD:        value = operand; break;
      case Do::SAVE:        saved.push(value); break;
      case Do::STORE:       w.tally[operand] = value; break;
      case Do::SCORE:       w.tally[operand - 1] = value - w.tally[operand];
                            w.tally[operand] = value; break;
      case Do::SKIP:        row += operand; break;
      case Do::SKIP_IF:     row += value ? operand : 0; break;
      case Do::SKIP_UNLESS: row += value ? 0 : operand; break;
      case Do::ADD:         value += operand; break;
      case Do::SUBTRACT:    value -= operand; break;
      case Do::MULTIPLY:    value *= operand; break;
      case Do::DIVIDE:      value /= operand; break;
      case Do::REMAINDER:   value %= operand; break;
      case Do::MASK:        value &= operand; break;
      case Do::SHIFT:       value >>= operand; break;
      case Do::MIN:         value = min(value, operand); break;
      case Do::MAX:         value = max(value, operand); break;
      case Do::EQUAL:       value = value == operand; break;
      case Do::UNEQUAL:     value = value != operand; break;
      case Do::LESS:        value = value < operand; break;
      case Do::AT_MOST:     value = value <= operand; break;
      case Do::GREATER:     value = value > operand; break;
      case Do::AT_LEAST:    value = value >= operand; break;
      case Do::BCD:         value = 100 * value + 10 * (operand >> 4) + (operand & 15); break;
      case Do::DIGIT:       operand &= 15;
                            value = 10 * value + (operand == BLANK_DIGIT ? 0 : operand); break;
      case Do::COUNT:       value = count_bytes(w, value, operand >> 16, operand & 0xffff); break;
      case Do::PIECES:      value = count_pieces(w, value, operand >> 16, operand & 0xffff); break;
    }
    // clang-format on
  }
}

}  // namespace formulas

void clear_score(World& w) {
  for (int slot = 0; slot < w.tally.size(); ++slot) {
    w.tally[slot] = w.scoring[slot][formulas::OPERAND];
  }
}

void score_frame(World& w) {
  for (int player = 0; player < NUM_AGENTS; ++player) w.tally[formulas::reward_slot(player)] = 0;
  formulas::work_out(w);
}

// For the frame that was scored last.
int reward_of(const World& w, int player) { return w.tally[formulas::reward_slot(player)]; }

// A bit for each player who has no life left, in a game for several.
int players_out(const World& w) { return w.tally[formulas::OUT]; }

bool game_over(const World& w) { return w.tally[formulas::OVER] != 0; }

int lives(const World& w) {
  return w.tally[game_over(w) ? formulas::LIVES_WHEN_OVER : formulas::LIVES];
}
