// Hanabi: players who see every hand but their own build a firework of each colour, rank by rank.
//
// A card is colour * RANKS + rank. The deck has no order: each draw picks one of the cards left.

constexpr int CARDS = COLORS * RANKS;
constexpr int NONE = -1;

// The actions come in this order. Hints run through the next player's first.
enum Move { DISCARD, PLAY, HINT_COLOR, HINT_RANK };
constexpr int FIRST_PLAY = HAND_SIZE;
constexpr int FIRST_COLOR_HINT = FIRST_PLAY + HAND_SIZE;
constexpr int FIRST_RANK_HINT = FIRST_COLOR_HINT + (NUM_AGENTS - 1) * COLORS;

struct Turn {
  Move move;
  int which;       // A slot of the hand, a colour or a rank.
  int seats_away;  // Of the player who gets the hint.

  bool is_hint() const { return move >= HINT_COLOR; }
};

// It selects by arithmetic, since no branch on a player's choice can be predicted.
constexpr Turn decode(int action) {
  const int move =
      (action >= FIRST_PLAY) + (action >= FIRST_COLOR_HINT) + (action >= FIRST_RANK_HINT);
  const u32 slot = action * (move <= PLAY);
  const u32 color = (action - FIRST_COLOR_HINT + COLORS) * (move == HINT_COLOR);
  const u32 rank = (action - FIRST_RANK_HINT + RANKS) * (move == HINT_RANK);
  return {Move(move), int(slot % HAND_SIZE + color % COLORS + rank % RANKS),
          int(color / COLORS + rank / RANKS)};
}

constexpr int color_of(int card) { return u32(card) / RANKS; }
constexpr int rank_of(int card) { return u32(card) % RANKS; }
constexpr int copies_of(int rank) { return rank == 0 ? 3 : rank == RANKS - 1 ? 1 : 2; }
constexpr int seat_after(int player, int seats) { return u32(player + seats) % NUM_AGENTS; }
constexpr u64 low_bits(int count) { return (1ull << count) - 1; }

int score(const World& w) {
  int total = 0;
  UNROLLED for (int color = 0; color < COLORS; ++color) total += w.fireworks[color];
  return w.life_tokens > 0 ? total : 0;
}

bool is_over(const World& w) {
  return w.life_tokens == 0 || score(w) == CARDS || w.turns_left == 0;
}

// Counting through the cards in order with one uniform draw is how the original deals.
int draw_card(World& w) {
  if (w.deck_size == 0) return NONE;
  const int place = min(to_int(w.uniform(0.0f, float(w.deck_size))), w.deck_size - 1);
  int card = 0, passed = 0;
  for (int kind = 0; kind < CARDS - 1; ++kind) {
    passed += w.deck[kind];
    card += passed <= place;
  }
  --w.deck[card];
  --w.deck_size;
  return card;
}

void put_in_hand(World& w, int player, int slot, int card) {
  const bool held = card != NONE, shown = held && SEER;
  w.hands[player][slot] = i8(card);
  w.possible_colors[player][slot] = shown ? 1 << color_of(card) : held ? low_bits(COLORS) : 0;
  w.possible_ranks[player][slot] = shown ? 1 << rank_of(card) : held ? low_bits(RANKS) : 0;
  w.color_told[player][slot] = shown;
  w.rank_told[player][slot] = shown;
}

void reset(World& w) {
  for (int card = 0; card < CARDS; ++card) w.deck[card] = copies_of(rank_of(card));
  w.deck_size = DECK_SIZE;
  for (int i = 0; i < NUM_AGENTS * HAND_SIZE; ++i) {
    put_in_hand(w, i / HAND_SIZE, i % HAND_SIZE, draw_card(w));
  }
  w.information_tokens = MAX_INFORMATION_TOKENS;
  w.life_tokens = MAX_LIFE_TOKENS;
  w.turns_left = NUM_AGENTS;
  w.last_action = NONE;
  if (w.random_start_player) w.player = w.integer(NUM_AGENTS);
}

bool acting(const World& w, int player) { return player == w.player; }

// A bit for each action. A hint must be true of at least one card. With no branch in it, the
// compiler works this out once for a whole mask.
u64 legal_moves(const World& w) {
  u64 hints = 0;
  UNROLLED for (int next = 0; next < NUM_AGENTS - 1; ++next) {
    UNROLLED for (int slot = 0; slot < HAND_SIZE; ++slot) {
      const int card = w.hands[seat_after(w.player, next + 1)][slot], known = max(card, 0);
      hints |= u64(card != NONE) << (FIRST_COLOR_HINT + next * COLORS + color_of(known));
      hints |= u64(card != NONE) << (FIRST_RANK_HINT + next * RANKS + rank_of(known));
    }
  }
  const u64 held = low_bits(HAND_SIZE - (w.hands[w.player][HAND_SIZE - 1] == NONE));
  const u64 discards = held * (w.information_tokens < MAX_INFORMATION_TOKENS);
  return discards | held << FIRST_PLAY | hints * (w.information_tokens > 0);
}

bool legal(const World& w, int player, int action) {
  return legal_moves(w) >> action & u64(player == w.player);
}

// A hint also tells its receiver which cards it is not true of.
void give_hint(World& w, Turn hint) {
  const int receiver = seat_after(w.player, hint.seats_away);
  auto possible =
      hint.move == HINT_COLOR ? w.possible_colors[receiver] : w.possible_ranks[receiver];
  auto told = hint.move == HINT_COLOR ? w.color_told[receiver] : w.rank_told[receiver];
  const u32 value = 1 << hint.which;
  u32 slots = 0;
  UNROLLED for (int slot = 0; slot < HAND_SIZE; ++slot) {
    const int card = w.hands[receiver][slot];
    const int truth = hint.move == HINT_COLOR ? color_of(card) : rank_of(card);
    const bool matches = (card != NONE) & (truth == hint.which);
    slots |= matches << slot;
    possible[slot] &= matches ? value : ~value;
    told[slot] |= matches;
  }
  w.last_hinted = slots;
  --w.information_tokens;
}

// The later cards close the gap, leaving the last slot to be filled.
int take_from_hand(World& w, int slot) {
  const int player = w.player, card = w.hands[player][slot];
  for (; slot < HAND_SIZE - 1; ++slot) {
    w.hands[player][slot] = w.hands[player][slot + 1];
    w.possible_colors[player][slot] = w.possible_colors[player][slot + 1];
    w.possible_ranks[player][slot] = w.possible_ranks[player][slot + 1];
    w.color_told[player][slot] = w.color_told[player][slot + 1];
    w.rank_told[player][slot] = w.rank_told[player][slot + 1];
  }
  w.last_card = card;
  return card;
}

void discard(World& w, int card) {
  ++w.discards[card];
  ++w.information_tokens;
}

void play(World& w, int card) {
  const int color = color_of(card), rank = rank_of(card);
  w.last_scored = w.fireworks[color] == rank;
  if (w.last_scored) {
    ++w.fireworks[color];
    w.last_won_token = rank == RANKS - 1 && w.information_tokens < MAX_INFORMATION_TOKENS;
    w.information_tokens += w.last_won_token;
  } else {
    ++w.discards[card];
    w.life_tokens = max(w.life_tokens - 1, 0);
  }
}

bool step(World& w) {
  const int score_before = score(w);
  // Once the deck is empty, everybody has one more turn.
  if (w.deck_size == 0 && w.turns_left > 0) --w.turns_left;

  w.last_action = w.action[w.player];
  w.last_scored = w.last_won_token = false;
  const Turn turn = decode(w.last_action);
  if (turn.is_hint()) {
    give_hint(w, turn);
  } else if (w.hands[w.player][turn.which] != NONE) {
    const int card = take_from_hand(w, turn.which);
    turn.move == PLAY ? play(w, card) : discard(w, card);
    put_in_hand(w, w.player, HAND_SIZE - 1, is_over(w) ? NONE : draw_card(w));
  }
  w.player = seat_after(w.player, 1);

  const int score_now = score(w);
  UNROLLED for (int i = 0; i < NUM_AGENTS; ++i) w.reward[i] = float(score_now - score_before);
  return is_over(w);
}

// PettingZoo counts every card dealt as a move, against a limit that allows only for the first
// hands.
bool out_of_time(const World& w) {
  constexpr int LONGEST_GAME = NUM_AGENTS * HAND_SIZE + 2 * DECK_SIZE + MAX_INFORMATION_TOKENS;
  return w.truncate_long_games && w.steps >= LONGEST_GAME - (DECK_SIZE - w.deck_size);
}

#include "hanabi_observation.cuh"
