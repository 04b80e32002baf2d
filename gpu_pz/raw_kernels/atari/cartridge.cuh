// The cartridge: 4 KB of addresses, behind which larger ROMs switch banks when the program touches
// a hotspot. Extra RAM has one range for writing and the next for reading.

#include "machine.cuh"

constexpr u32 WINDOW = 0x1000, SLICE = 0x400, EXTRA_RAM_BYTES = 128;

constexpr u32 FIRST_HOTSPOT = SCHEME == F8 ? 0xff8 : SCHEME == F6 ? 0xff6 : 0xfe0;
constexpr u32 HOTSPOTS = SCHEME == F8 ? 2 : SCHEME == F6 ? 4 : SCHEME == E0 ? 24 : 0;

// Under E0, each byte of the bank says what one of the window's four slices shows.
constexpr u32 FIRST_BANK = SCHEME == F8 ? WINDOW : SCHEME == E0 ? 0x07060504 : 0;

// The plain code of a window, or under E0 of a slice, where four bytes at a time lie side by side
// in the ROM and reading them does nothing else.
constexpr u32 STRETCH = SCHEME == E0 ? SLICE : WINDOW;
constexpr u32 FIRST_PLAIN = HAS_EXTRA_RAM ? 2 * EXTRA_RAM_BYTES : 0;
constexpr u32 PLAIN_BYTES = (HOTSPOTS ? FIRST_HOTSPOT % STRETCH : STRETCH) - 3 - FIRST_PLAIN;
constexpr u32 NO_CODE = 1u << 31;

u32 rom_place(const Machine& m, u32 address) {
  const u32 offset = address % WINDOW;
  if (SCHEME == E0) return (m.bank >> offset / SLICE * 8 & 7) * SLICE + offset % SLICE;
  if (SCHEME == FE) return (address & 0x2000 ? 0 : WINDOW) + offset;
  return m.bank + offset;
}

void touch_hotspot(Machine& m, u32 offset) {
  const u32 spot = offset - FIRST_HOTSPOT;
  if (spot >= HOTSPOTS) return;
  const u32 shift = spot / 8 * 8;
  m.code_start = NO_CODE;
  m.code_end = 0;
  m.bank = SCHEME == E0 ? (m.bank & ~(255u << shift)) | spot % 8 << shift : spot * WINDOW;
}

bool is_plain_code(u32 address) {
  return address & WINDOW && address % STRETCH - FIRST_PLAIN < PLAIN_BYTES;
}

bool is_in_running_code(const Machine& m, u32 address) {
  return address - m.code_start < PLAIN_BYTES;
}

u32 read_cartridge(World& w, Machine& m, u32 address) {
  const u32 offset = address % WINDOW;
  touch_hotspot(m, offset);
  if (HAS_EXTRA_RAM && offset / EXTRA_RAM_BYTES == 1) return w.extra_ram[offset % EXTRA_RAM_BYTES];
  return w.rom[rom_place(m, address)];
}

void write_cartridge(World& w, Machine& m, u32 address, u32 value) {
  const u32 offset = address % WINDOW;
  touch_hotspot(m, offset);
  if (HAS_EXTRA_RAM && offset < EXTRA_RAM_BYTES) w.extra_ram[offset] = u8(value);
}
