// The 6502's documented instructions. `w.opcodes` gives each one's mode, operation and cycles.
//
// All of an instruction's cycles pass before it touches its operand. Indexing makes no dummy read,
// and a read-modify-write writes once.

#include "bus.cuh"

constexpr u32 CARRY = 1, ZERO = 2, INTERRUPT = 4, DECIMAL = 8, ALWAYS_PUSHED = 0x30;
constexpr u32 OVERFLOW = 0x40, NEGATIVE = 0x80;
constexpr u32 STACK = 0x100, RESET_VECTOR = 0xfffc, BREAK_VECTOR = 0xfffe;

u32 status(const Machine& m) {
  return (m.negative & NEGATIVE) | m.flags | (m.nonzero ? 0 : ZERO) | m.carry | ALWAYS_PUSHED;
}

void set_status(Machine& m, u32 status) {
  m.negative = status;
  m.flags = status & (OVERFLOW | DECIMAL | INTERRUPT);
  m.nonzero = ~status & ZERO;
  m.carry = status & CARRY;
}

// Gives the byte, and sets N and Z from it.
u32 tested(Machine& m, u32 value) { return m.negative = m.nonzero = value & 255; }

void set_overflow(Machine& m, u32 in_bit_7) {
  m.flags = (m.flags & ~OVERFLOW) | (in_bit_7 >> 1 & OVERFLOW);
}

int from_decimal(u32 byte) { return (byte >> 4) * 10 + (byte & 15); }
u32 to_decimal(u32 number) { return number % 100 / 10 << 4 | number % 10; }

void add(Machine& m, u32 value) {
  const u32 a = m.a;
  if (m.flags & DECIMAL) {
    const u32 sum = from_decimal(a) + from_decimal(value) + m.carry;
    m.carry = sum > 99;
    m.a = tested(m, to_decimal(sum & 255));
    set_overflow(m, (a ^ m.a) & (m.a ^ value));
  } else {
    const u32 sum = a + value + m.carry;
    m.carry = sum >> 8;
    m.a = tested(m, sum);
    set_overflow(m, (a ^ sum) & (value ^ sum));
  }
}

void subtract(Machine& m, u32 value) {
  const u32 a = m.a, borrow = !m.carry;
  if (m.flags & DECIMAL) {
    const int difference = from_decimal(a) - from_decimal(value) - int(borrow);
    m.a = tested(m, to_decimal((difference < 0 ? difference + 100 : difference) & 255));
    set_overflow(m, (a ^ m.a) & (m.a ^ value));
  } else {
    m.a = tested(m, a - value - borrow);
    set_overflow(m, (a ^ m.a) & (a ^ value));
  }
  m.carry = a >= value + borrow;
}

void compare(Machine& m, u32 held, u32 value) {
  m.carry = held >= value;
  tested(m, held - value);
}

u32 shift_left(Machine& m, u32 value, u32 incoming) {
  m.carry = value >> 7;
  return tested(m, value << 1 | incoming);
}

u32 shift_right(Machine& m, u32 value, u32 incoming) {
  m.carry = value & 1;
  return tested(m, value >> 1 | incoming << 7);
}

struct Instruction {
  u32 entry, operand;

  u32 mode() const { return entry & 255; }
  u32 operation() const { return entry >> 8 & 255; }
  int cycles() const { return entry >> 16 & 15; }
  u32 length() const { return entry >> 20 & 3; }
  bool reads() const { return entry >> 22 & 1; }
  u32 low() const { return operand & 255; }
  u32 high() const { return operand >> 8; }
};

// The operand is both of the next bytes, whether or not the instruction has them.
Instruction fetch(World& w, Machine& m) {
  if (is_plain_code(m.pc)) {
    const u32 place = rom_place(m, m.pc);
    const Instruction next = {w.opcodes[m.bus = w.rom[place]],
                              w.rom[place + 1] | u32(w.rom[place + 2]) << 8};
    m.cycle += next.cycles();
    return next;
  }
  Instruction next = {};
  NOT_UNROLLED for (u32 i = 0; i == 0 || i < next.length(); ++i) {
    const u32 byte = peek(w, m, m.pc + i);
    if (i == 0) {
      next.entry = w.opcodes[byte];
      m.cycle += next.cycles();
    } else {
      next.operand |= byte << (i - 1) * 8;
    }
  }
  return next;
}

// COUNT bytes, lowest first, from addresses that wrap within their page.
u32 peek_in_page(World& w, Machine& m, u32 address, int count) {
  u32 bytes = 0;
  NOT_UNROLLED for (int i = 0; i < count; ++i) {
    bytes |= peek(w, m, (address & 0xff00) | ((address + i) & 255)) << 8 * i;
  }
  return bytes;
}

u32 pointer_at(World& w, Machine& m, u32 address) {
  if (!is_ram(address) || address % RAM_BYTES == RAM_BYTES - 1)
    return peek_in_page(w, m, address, 2);
  return w.ram[address % RAM_BYTES] | (m.bus = w.ram[address % RAM_BYTES + 1]) << 8;
}

// A read takes a cycle more to cross a page. Other instructions always count that cycle.
u32 indexed(Machine& m, Instruction in, u32 base, u32 index) {
  m.cycle += in.operation() <= LAST_PURE_READ && (base & 255) + index > 255;
  return base + index;
}

// Gives the operand's address, or for an operand that needs no read, the operand.
u32 locate(World& w, Machine& m, Instruction in) {
  // clang-format off
  switch (in.mode()) {
    case IMMEDIATE:   m.pc += 2; return in.low();
    case ZERO_PAGE:   m.pc += 2; return m.bus = in.low();
    case ZERO_PAGE_X: m.pc += 2; return ((m.bus = in.low()) + m.x) & 255;
    case ZERO_PAGE_Y: m.pc += 2; return ((m.bus = in.low()) + m.y) & 255;
    case ABSOLUTE:    m.pc += 3; m.bus = in.high(); return in.operand;
    case ABSOLUTE_X:  m.pc += 3; m.bus = in.high(); return indexed(m, in, in.operand, m.x);
    case ABSOLUTE_Y:  m.pc += 3; m.bus = in.high(); return indexed(m, in, in.operand, m.y);
    case INDIRECT:    m.pc += 3; return peek_in_page(w, m, in.operand, 2);
    case INDIRECT_X:  m.pc += 2; return pointer_at(w, m, (in.low() + m.x) & 255);
    case INDIRECT_Y:  m.pc += 2; return indexed(m, in, pointer_at(w, m, in.low()), m.y);
    case PULLED:      m.pc += 1; return STACK + (m.sp = (m.sp + 1) & 255);
    default:          m.pc += 1; return m.a;
  }
  // clang-format on
}

void branch(Machine& m, bool taken, u32 offset) {
  if (!taken) return;
  const u32 target = m.pc + i8(offset);
  m.cycle += 1 + ((target ^ m.pc) >> 8 & 1);
  m.pc = target;
}

// What an instruction writes: `count` bytes, highest first, to falling addresses within one page.
struct Writes {
  u32 address, bytes;
  int count;
};

Writes push(Machine& m, u32 bytes, int count) {
  const u32 top = STACK + m.sp;
  m.sp = (m.sp - count) & 255;
  return {top, bytes, count};
}

u32 pull(World& w, Machine& m, int count) {
  const u32 top = STACK + ((m.sp + 1) & 255);
  m.sp = (m.sp + count) & 255;
  return count == 2 ? pointer_at(w, m, top) : peek_in_page(w, m, top, count);
}

Writes jump_to_subroutine(Machine& m, u32 address) {
  const u32 last_byte = (m.pc - 1) & 0xffff;
  m.pc = address;
  return push(m, last_byte, 2);
}

Writes software_interrupt(World& w, Machine& m) {
  const u32 saved = ((m.pc + 1) & 0xffff) << 8 | status(m);
  m.flags |= INTERRUPT;
  m.pc = peek_in_page(w, m, BREAK_VECTOR, 2);
  return push(m, saved, 3);
}

void return_from_interrupt(World& w, Machine& m) {
  const u32 saved = pull(w, m, 3);
  set_status(m, saved & 255);
  m.pc = saved >> 8;
}

Writes operate(World& w, Machine& m, u32 operation, u32 address, u32 value) {
  const auto store = [&](u32 byte) { return Writes{address, byte, 1}; };
  // clang-format off
  switch (operation) {
    case LDA: m.a = tested(m, value); break;
    case LDX: m.x = tested(m, value); break;
    case LDY: m.y = tested(m, value); break;
    case STA: return store(m.a);
    case STX: return store(m.x);
    case STY: return store(m.y);

    case TAX: m.x = tested(m, m.a); break;
    case TAY: m.y = tested(m, m.a); break;
    case TXA: m.a = tested(m, m.x); break;
    case TYA: m.a = tested(m, m.y); break;
    case TSX: m.x = tested(m, m.sp); break;
    case TXS: m.sp = m.x; break;

    case AND: m.a = tested(m, m.a & value); break;
    case ORA: m.a = tested(m, m.a | value); break;
    case EOR: m.a = tested(m, m.a ^ value); break;
    case BIT: m.negative = value; m.nonzero = m.a & value; set_overflow(m, value << 1); break;
    case ADC: add(m, value); break;
    case SBC: subtract(m, value); break;
    case CMP: compare(m, m.a, value); break;
    case CPX: compare(m, m.x, value); break;
    case CPY: compare(m, m.y, value); break;

    case INC: return store(tested(m, value + 1));
    case DEC: return store(tested(m, value - 1));
    case INX: m.x = tested(m, m.x + 1); break;
    case INY: m.y = tested(m, m.y + 1); break;
    case DEX: m.x = tested(m, m.x - 1); break;
    case DEY: m.y = tested(m, m.y - 1); break;

    case ASL: return store(shift_left(m, value, 0));
    case ROL: return store(shift_left(m, value, m.carry));
    case LSR: return store(shift_right(m, value, 0));
    case ROR: return store(shift_right(m, value, m.carry));
    case ASL_A: m.a = shift_left(m, m.a, 0); break;
    case ROL_A: m.a = shift_left(m, m.a, m.carry); break;
    case LSR_A: m.a = shift_right(m, m.a, 0); break;
    case ROR_A: m.a = shift_right(m, m.a, m.carry); break;

    case BPL: branch(m, !(m.negative & NEGATIVE), value); break;
    case BMI: branch(m, m.negative & NEGATIVE, value); break;
    case BVC: branch(m, !(m.flags & OVERFLOW), value); break;
    case BVS: branch(m, m.flags & OVERFLOW, value); break;
    case BCC: branch(m, !m.carry, value); break;
    case BCS: branch(m, m.carry, value); break;
    case BNE: branch(m, m.nonzero, value); break;
    case BEQ: branch(m, !m.nonzero, value); break;

    case JMP: m.pc = address; break;
    case JSR: return jump_to_subroutine(m, address);
    case RTS: m.pc = pull(w, m, 2) + 1; break;
    case BRK: return software_interrupt(w, m);
    case RTI: return_from_interrupt(w, m); break;

    case PHA: return push(m, m.a, 1);
    case PHP: return push(m, status(m), 1);
    case PLP: set_status(m, value); break;

    case CLC: m.carry = 0; break;
    case SEC: m.carry = 1; break;
    case CLD: m.flags &= ~DECIMAL; break;
    case SED: m.flags |= DECIMAL; break;
    case CLI: m.flags &= ~INTERRUPT; break;
    case SEI: m.flags |= INTERRUPT; break;
    case CLV: m.flags &= ~OVERFLOW; break;
  }
  // clang-format on
  return {};
}

void execute(World& w, Machine& m) {
  const Instruction in = fetch(w, m);
  const u32 address = locate(w, m, in);
  const u32 value = in.reads() ? read(w, m, address) : address;
  const Writes out = operate(w, m, in.operation(), address, value);
  NOT_UNROLLED for (int i = 0; i < out.count; ++i) {
    write(w, m, (out.address & 0xff00) | ((out.address - i) & 255),
          out.bytes >> 8 * (out.count - 1 - i) & 255);
  }
}
