// The TIA's registers, by their addresses in `w.tia`. Its hidden latches follow them.

// clang-format off
enum TiaRegister {
  VSYNC,  VBLANK, WSYNC,  RSYNC,  NUSIZ0, NUSIZ1, COLUP0, COLUP1,
  COLUPF, COLUBK, CTRLPF, REFP0,  REFP1,  PF0,    PF1,    PF2,
  RESP0,  RESP1,  RESM0,  RESM1,  RESBL,  AUDC0,  AUDC1,  AUDF0,
  AUDF1,  AUDV0,  AUDV1,  GRP0,   GRP1,   ENAM0,  ENAM1,  ENABL,
  HMP0,   HMP1,   HMM0,   HMM1,   HMBL,   VDELP0, VDELP1, VDELBL,
  RESMP0, RESMP1, HMOVE,  HMCLR,  CXCLR,

  // What a vertical delay shows.
  OLD_GRP0, OLD_GRP1, OLD_ENABL,
  // Whether a player that was just reset still lacks its first copy.
  HIDDEN0, HIDDEN1,
  REFLECTING, BLANKING_EDGE, COLOUR_LOST,
  // 0, or 4 and the line's place among the four of a star field.
  STARS,
};

enum TiaInput { CXM0P, CXM1P, CXP0FB, CXP1FB, CXM0FB, CXM1FB, CXBLPF, CXPPMM, INPT0, INPT4 = 12, INPT5 };
// clang-format on

// The five that move are in the order of their registers. Each one's position is kept at its RES.
enum Object { PLAYER0, PLAYER1, MISSILE0, MISSILE1, BALL, PLAYFIELD, OBJECTS };
constexpr u32 TIA_ADDRESSES = 64;
constexpr int POSITION = RESP0;
constexpr u32 ALL_OBJECTS = (1 << OBJECTS) - 1;

constexpr u32 bit(int index) { return 1u << index; }

constexpr u32 ENABLED = 2, REFLECT_PLAYER = 8, GROUND_PADDLES = 0x80;
constexpr u32 REFLECT_PLAYFIELD = 1, SCORE_COLOURS = 2, PLAYFIELD_IN_FRONT = 4;
