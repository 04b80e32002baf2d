// The Hanabi Learning Environment's canonical encoding. Players are counted from the observer.

// Up to 64 values of an observation, the first in the lowest bit.
template <int SIZE>
struct Bits {
  u64 values;
};

template <int FIRST, int SECOND>
Bits<FIRST + SECOND> operator+(Bits<FIRST> first, Bits<SECOND> second) {
  return {first.values | second.values << FIRST};
}

template <int SIZE>
Bits<SIZE> one_hot(int index, bool present) {
  return {u64(present) << index};
}

// Writes one section after another into a row of zeros.
struct Encoder {
  Obs obs;
  int at = 0;

  template <int SIZE>
  void add(Bits<SIZE> bits) {
    write_bits<SIZE>(obs, at, bits.values);
    at += SIZE;
  }

  void add_card(int card) {
    obs[at + max(card, 0)] = card != NONE;
    at += CARDS;
  }

  template <int SIZE>
  void add_unary(int count) {
    constexpr int PART = 32;
    for (int i = 0; i < SIZE / PART; ++i, count -= PART)
      add(Bits<PART>{low_bits(clamp(count, 0, PART))});
    add(Bits<SIZE % PART>{low_bits(clamp(count, 0, PART))});
  }
};

void encode_hands(const World& w, int observer, Encoder& out) {
  for (int seats = 1; seats < NUM_AGENTS; ++seats) {
    const auto hand = w.hands[seat_after(observer, seats)];
    UNROLLED for (int slot = 0; slot < HAND_SIZE; ++slot) out.add_card(hand[slot]);
  }
  for (int seats = 0; seats < NUM_AGENTS; ++seats) {
    out.add(Bits<1>{w.hands[seat_after(observer, seats)][HAND_SIZE - 1] == NONE});
  }
}

Bits<CARDS> fireworks(const World& w) {
  u32 tops = 0;
  UNROLLED for (int color = 0; color < COLORS; ++color) {
    tops |= 1u << w.fireworks[color] >> 1 << color * RANKS;
  }
  return {tops};
}

Bits<DECK_SIZE> discards(const World& w) {
  u64 gone = 0;
  for (int color = COLORS - 1; color >= 0; --color) {
    UNROLLED for (int rank = RANKS - 1; rank >= 0; --rank) {
      gone = gone << copies_of(rank) | low_bits(w.discards[color * RANKS + rank]);
    }
  }
  return {gone};
}

auto last_turn(const World& w, int observer) {
  const bool any = w.last_action != NONE;
  const Turn turn = decode(max<int>(w.last_action, 0));
  const bool hint = turn.is_hint(), card = any & !hint;
  const int mover = seat_after(w.player, 2 * NUM_AGENTS - 1 - observer);
  // Here, unlike among the actions, playing comes before discarding.
  return one_hot<NUM_AGENTS>(mover, any) + one_hot<4>(turn.move ^ !hint, any) +
         one_hot<NUM_AGENTS>(seat_after(mover, turn.seats_away), hint) +
         one_hot<COLORS>(turn.which, turn.move == HINT_COLOR) +
         one_hot<RANKS>(turn.which, turn.move == HINT_RANK) +
         Bits<HAND_SIZE>{u64(w.last_hinted) * hint} + one_hot<HAND_SIZE>(turn.which, card) +
         one_hot<CARDS>(w.last_card, card) + Bits<1>{w.last_scored} + Bits<1>{w.last_won_token};
}

auto knowledge(const World& w, int player, int slot) {
  const u32 colors = w.possible_colors[player][slot], ranks = w.possible_ranks[player][slot];
  return Bits<CARDS>{u32(w.lowest_cards[colors]) * ranks} +
         Bits<COLORS>{colors * w.color_told[player][slot]} +
         Bits<RANKS>{ranks * w.rank_told[player][slot]};
}

constexpr int CARDS_LEFT = DECK_SIZE - NUM_AGENTS * HAND_SIZE;
constexpr int KNOWLEDGE_SIZE = CARDS + COLORS + RANKS;

// Where the sections begin.
constexpr int BOARD_AT = (NUM_AGENTS - 1) * HAND_SIZE * CARDS + NUM_AGENTS;
constexpr int DISCARDS_AT =
    BOARD_AT + CARDS_LEFT + CARDS + MAX_INFORMATION_TOKENS + MAX_LIFE_TOKENS;
constexpr int LAST_TURN_AT = DISCARDS_AT + DECK_SIZE;
constexpr int KNOWLEDGE_AT = OBS_SIZE - NUM_AGENTS * HAND_SIZE * KNOWLEDGE_SIZE;

void encode_board(const World& w, Encoder out) {
  out.add_unary<CARDS_LEFT>(w.deck_size);
  out.add(fireworks(w));
  out.add_unary<MAX_INFORMATION_TOKENS>(w.information_tokens);
  out.add_unary<MAX_LIFE_TOKENS>(w.life_tokens);
}

void observe(const World& w, int observer, Obs obs, Share share = {}) {
  share.once([&] {
    Encoder out{obs};
    encode_hands(w, observer, out);
  });
  share.once([&] { encode_board(w, {obs, BOARD_AT}); });
  share.once([&] { Encoder{obs, DISCARDS_AT}.add(discards(w)); });
  share.once([&] { Encoder{obs, LAST_TURN_AT}.add(last_turn(w, observer)); });
  if constexpr (SHOW_KNOWLEDGE) {
    for (int seats = 0; seats < NUM_AGENTS; ++seats) {
      share.each(HAND_SIZE, [&](int slot) {
        Encoder out{obs, KNOWLEDGE_AT + (seats * HAND_SIZE + slot) * KNOWLEDGE_SIZE};
        out.add(knowledge(w, seat_after(observer, seats), slot));
      });
    }
  }
}
