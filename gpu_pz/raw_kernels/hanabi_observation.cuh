// The Hanabi Learning Environment's canonical encoding. Players are counted from the observer.

// Writes one section after another into a row of zeros.
struct Encoder {
  Obs obs;
  int at = 0;

  void one_hot(int size, int index, bool present = true) {
    obs[at + index * present] = present;
    at += size;
  }

  template <int SIZE>
  void bits(u32 value) {
    write_bits<SIZE>(obs, at, value);
    at += SIZE;
  }

  template <int SIZE>
  void thermometer(int count) {
    constexpr int PART = 24;
    for (int i = 0; i < SIZE / PART; ++i, count -= PART)
      bits<PART>(low_bits(clamp(count, 0, PART)));
    bits<SIZE % PART>(low_bits(clamp(count, 0, PART)));
  }
};

void encode_hands(const World& w, int observer, Encoder& out) {
  for (int seats = 1; seats < NUM_AGENTS; ++seats) {
    const auto hand = w.hands[seat_after(observer, seats)];
  UNROLLED for (int slot = 0; slot < HAND_SIZE; ++slot) {
      out.one_hot(CARDS, hand[slot], hand[slot] != NONE);
    }
  }
  for (int seats = 0; seats < NUM_AGENTS; ++seats) {
    out.bits<1>(w.hands[seat_after(observer, seats)][HAND_SIZE - 1] == NONE);
  }
}

void encode_board(const World& w, Encoder& out) {
  out.thermometer<DECK_SIZE - NUM_AGENTS * HAND_SIZE>(w.deck_size);
  UNROLLED for (int color = 0; color < COLORS; ++color) {
    out.bits<RANKS>(1 << w.fireworks[color] >> 1);
  }
  out.thermometer<MAX_INFORMATION_TOKENS>(w.information_tokens);
  out.thermometer<MAX_LIFE_TOKENS>(w.life_tokens);
  for (int color = 0; color < COLORS; ++color) {
    u32 copies_gone = 0;
    UNROLLED for (int rank = RANKS - 1; rank >= 0; --rank) {
      copies_gone = copies_gone << copies_of(rank) | low_bits(w.discards[color * RANKS + rank] & 3);
    }
    out.bits<DECK_SIZE / COLORS>(copies_gone);
  }
}

void encode_last_turn(const World& w, int observer, Encoder& out) {
  const bool any = w.last_action != NONE;
  const Turn turn = decode(max<int>(w.last_action, 0));
  const bool hint = turn.is_hint(), card = any && !hint;
  const int mover = seat_after(w.player, 2 * NUM_AGENTS - 1 - observer);
  out.one_hot(NUM_AGENTS, mover, any);
  // Here, unlike among the actions, playing comes before discarding.
  out.one_hot(4, hint ? turn.move : turn.move == DISCARD, any);
  out.one_hot(NUM_AGENTS, seat_after(mover, turn.seats_away), hint);
  out.one_hot(COLORS, turn.which, turn.move == HINT_COLOR);
  out.one_hot(RANKS, turn.which, turn.move == HINT_RANK);
  out.bits<HAND_SIZE>(hint ? w.last_hinted : 0);
  out.one_hot(HAND_SIZE, turn.which, card);
  out.one_hot(CARDS, w.last_card, card);
  out.bits<1>(w.last_scored);
  out.bits<1>(w.last_won_token);
}

void encode_knowledge(const World& w, int player, int slot, Encoder& out) {
  const u32 colors = w.possible_colors[player][slot], ranks = w.possible_ranks[player][slot];
  const u32 told_color = colors * w.color_told[player][slot];
  const u32 told_rank = ranks * w.rank_told[player][slot];
  u32 lowest_cards = 0;
  UNROLLED for (int color = 0; color < COLORS; ++color) {
    lowest_cards |= (colors >> color & 1) << color * RANKS;
  }
  out.bits<CARDS>(lowest_cards * ranks);
  out.bits<COLORS + RANKS>(told_color | told_rank << COLORS);
}

void observe(const World& w, int observer, Obs obs) {
  Encoder out{obs};
  encode_hands(w, observer, out);
  encode_board(w, out);
  encode_last_turn(w, observer, out);
  if constexpr (SHOW_KNOWLEDGE) {
    for (int seats = 0; seats < NUM_AGENTS; ++seats) {
      for (int slot = 0; slot < HAND_SIZE; ++slot) {
        encode_knowledge(w, seat_after(observer, seats), slot, out);
      }
    }
  }
}
