// The 13 address lines: A12 selects the cartridge, and then A7 the 6532 and A9 its registers.

#include "cartridge.cuh"
#include "riot.cuh"
#include "tia.cuh"

constexpr u32 CARTRIDGE_LINE = 0x1000, RIOT_LINE = 0x80, REGISTER_LINE = 0x200, RAM_BYTES = 128;

bool is_ram(u32 address) {
  return (address & (CARTRIDGE_LINE | REGISTER_LINE | RIOT_LINE)) == RIOT_LINE;
}

// It does not wait for the beam, so code that runs in the collision registers sees them late.
u32 peek(World& w, Machine& m, u32 address) {
  if (is_ram(address)) return m.bus = w.ram[address % RAM_BYTES];
  if (address & CARTRIDGE_LINE) return m.bus = read_cartridge(w, m, address);
  return m.bus = address & RIOT_LINE ? read_riot(w, m.cycle, address) : read_tia(w, m, address);
}

CALLED u32 read_chips(World& w, Machine& m, u32 address) {
  if (!(address & (CARTRIDGE_LINE | RIOT_LINE))) {
    m.tia_touched_at = m.cycle;
    if (address % 16 < INPT0) catch_up(w, m, m.cycle * CLOCKS_A_CYCLE);
  }
  return peek(w, m, address);
}

u32 read(World& w, Machine& m, u32 address) {
  if (address > 255 && is_in_running_code(m, address))
    return m.bus = m.code[address - m.code_start];
  if (!RARELY(!is_ram(address))) return m.bus = w.ram[address % RAM_BYTES];
  return m.bus = is_plain_code(address) ? w.rom[rom_place(m, address)] : read_chips(w, m, address);
}

// `count` bytes, lowest first, from addresses that wrap within their page.
CALLED u32 read_in_page(World& w, Machine& m, u32 address, int count) {
  u32 bytes = 0;
  NOT_UNROLLED for (int i = 0; i < count; ++i) {
    bytes |= read(w, m, (address & 0xff00) | ((address + i) & 255)) << 8 * i;
  }
  return bytes;
}

// The same, with the CPU's short ways to an operand and to an address in RAM.
u32 read_bytes(World& w, Machine& m, u32 address, int count) {
#ifndef __CUDACC__
  const u32 place = address % RAM_BYTES;
  if (count == 1) return read(w, m, address);
  if (!RARELY(count != 2 || !is_ram(address) || place == RAM_BYTES - 1)) {
    return w.ram[place] | (m.bus = w.ram[place + 1]) << 8;
  }
#endif
  return read_in_page(w, m, address, count);
}

CALLED void write_other_chips(World& w, Machine& m, u32 address, u32 value) {
  if (address & CARTRIDGE_LINE) {
    write_cartridge(w, m, address, value);
  } else {
    write_riot(w, m.cycle, address, value);
  }
}

void write(World& w, Machine& m, u32 address, u32 value) {
  m.bus = value;
  if (!(address & (CARTRIDGE_LINE | RIOT_LINE))) {
    write_tia(w, m, address, value);
  } else if (is_ram(address)) {
    w.ram[address % RAM_BYTES] = u8(value);
  } else {
    write_other_chips(w, m, address, value);
  }
}
