// The console's switches, and the joysticks or paddles in its ports.

#include "riot.cuh"
#include "tia_registers.cuh"

// A player's input is a joystick's directions as the port has them, and more bits for the rest.
constexpr u32 DIRECTIONS = UP | DOWN | LEFT | RIGHT;
constexpr int LEAST_RESISTANCE = 27450, RESISTANCE_A_FRAME = 23000;

// The first player's input shares its word with the switches, and the others' follow.
constexpr int place_in_input(int player) { return player ? SECOND_PLAYER + 5 * (player - 1) : 0; }

bool has_paddles(const World& w) { return w.console[MOST_RESISTANCE]; }

// A paddle's input goes high once its capacitor has charged.
bool paddle_charged(const World& w, const Machine& m, int input) {
  if (!has_paddles(w) || w.tia[VBLANK] & GROUND_PADDLES) return false;
  const int paddle = input ^ w.console[SWAPPED];
  if (NUM_AGENTS == 1 && paddle > 1) return w.console[FOUR_PADDLES];
  // 0.01904 cycles an ohm.
  const int charged_at =
      since(w.chips[GROUNDED_UNTIL], -(w.chips[RESISTANCE + paddle] * 119 / 6250));
  return m.cycle > charged_at && charged_at >= w.chips[FRAME_START];
}

void centre_paddles(World& w) {
  UNROLLED for (int paddle = 0; paddle < 4; ++paddle) {
    w.chips[RESISTANCE + paddle] = (LEAST_RESISTANCE + w.console[MOST_RESISTANCE]) / 2;
  }
}

void turn_paddle(World& w, int paddle, u32 input) {
  const int turn = input & LEFT ? RESISTANCE_A_FRAME : input & RIGHT ? -RESISTANCE_A_FRAME : 0;
  const int turned = w.chips[RESISTANCE + paddle] + turn;
  w.chips[RESISTANCE + paddle] = clamp(turned, LEAST_RESISTANCE, w.console[MOST_RESISTANCE]);
}

// Whatever is pressed pulls its line low.
void press(World& w, u32 input) {
  u32 pressed = 0, triggers = 0;
  UNROLLED for (int player = 0; player < NUM_AGENTS; ++player) {
    const u32 own = input >> place_in_input(player);
    const int controller = player ^ w.console[SWAPPED];
    if (has_paddles(w)) {
      turn_paddle(w, player, own);
      pressed |= own & FIRE ? 0x80 >> (controller / 2 * 4 + controller % 2) : 0;
    } else {
      pressed |= (own & DIRECTIONS) << (controller ? 0 : 4);
      triggers |= own & FIRE ? 1 << controller : 0;
    }
  }
  w.chips[TRIGGERS] = triggers;
  const u32 switches = 0x3f | (input & NOVICE ? 0 : w.console[DIFFICULTY] << 6);
  const u32 held = (input & GAME_RESET ? 1 : 0) | (input & GAME_SELECT ? 2 : 0);
  w.chips[PORTS] = (w.chips[PORTS] & 0xff00) | (pressed ^ 255) | (switches ^ held) << 16;
}
