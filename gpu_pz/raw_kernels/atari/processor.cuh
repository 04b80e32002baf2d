// The 6502's documented instructions. `w.opcodes` gives each one's mode, operation and cycles.
//
// All of an instruction's cycles pass before it touches its operand. Indexing makes no dummy read,
// and a read-modify-write writes once.

#include "bus.cuh"

constexpr u32 CARRY = 1, ZERO = 2, INTERRUPT = 4, DECIMAL = 8, ALWAYS_PUSHED = 0x30;
constexpr u32 OVERFLOW = 0x40, NEGATIVE = 0x80;
constexpr u32 STACK = 0x100, RESET_VECTOR = 0xfffc, BREAK_VECTOR = 0xfffe;

struct Cpu {
  u32 pc, a, x, y, sp;
  // Z is set while the low byte of `result` is 0, and N by the top bit of that or of the next byte.
  // `flags` has V, D and I.
  u32 result, carry, flags;
};

bool is_zero(const Cpu& cpu) { return !u8(cpu.result); }
bool is_negative(const Cpu& cpu) { return cpu.result & (NEGATIVE | NEGATIVE << 8); }

u32 status(const Cpu& cpu) {
  return is_negative(cpu) * NEGATIVE + is_zero(cpu) * ZERO + cpu.carry +
         (cpu.flags | ALWAYS_PUSHED);
}

void set_status(Cpu& cpu, u32 status) {
  cpu.flags = status & (OVERFLOW | DECIMAL | INTERRUPT);
  cpu.result = status << 8 | (~status & ZERO);
  cpu.carry = status & CARRY;
}

// Gives the byte, and sets N and Z from it.
u32 tested(Cpu& cpu, u32 value) { return cpu.result = value & 255; }

void set_overflow(Cpu& cpu, u32 in_bit_7) {
  cpu.flags = (cpu.flags & ~OVERFLOW) | (in_bit_7 >> 1 & OVERFLOW);
}

int from_decimal(u32 byte) { return (byte >> 4) * 10 + (byte & 15); }
u32 to_decimal(u32 number) { return number % 100 / 10 << 4 | number % 10; }

void add(Cpu& cpu, u32 value) {
  const u32 a = cpu.a;
  if (RARELY(cpu.flags & DECIMAL)) {
    const u32 sum = from_decimal(a) + from_decimal(value) + cpu.carry;
    cpu.carry = sum > 99;
    cpu.a = tested(cpu, to_decimal(sum & 255));
    set_overflow(cpu, (a ^ cpu.a) & (cpu.a ^ value));
  } else {
    const u32 sum = a + value + cpu.carry;
    cpu.carry = sum >> 8;
    cpu.a = tested(cpu, sum);
    set_overflow(cpu, (a ^ sum) & (value ^ sum));
  }
}

void subtract(Cpu& cpu, u32 value) {
  const u32 a = cpu.a, borrow = !cpu.carry;
  if (RARELY(cpu.flags & DECIMAL)) {
    const int difference = from_decimal(a) - from_decimal(value) - int(borrow);
    const int borrowed = difference < 0 ? difference + 100 : difference;
    // Only digits past 9 can leave it below zero.
    cpu.a = tested(cpu, borrowed < 0 ? from_decimal(borrowed & 255) : to_decimal(borrowed));
    set_overflow(cpu, (a ^ cpu.a) & (cpu.a ^ value));
  } else {
    cpu.a = tested(cpu, a - value - borrow);
    set_overflow(cpu, (a ^ cpu.a) & (a ^ value));
  }
  cpu.carry = a >= value + borrow;
}

void compare(Cpu& cpu, u32 held, u32 value) {
  cpu.carry = held >= value;
  tested(cpu, held - value);
}

u32 shift_left(Cpu& cpu, u32 value, u32 incoming) {
  cpu.carry = value >> 7;
  return tested(cpu, value << 1 | incoming);
}

u32 shift_right(Cpu& cpu, u32 value, u32 incoming) {
  cpu.carry = value & 1;
  return tested(cpu, value >> 1 | incoming << 7);
}

struct Instruction {
  u32 entry, operand;

  u32 mode() const { return entry & 255; }
  constexpr u32 operation() const { return entry >> 8 & 255; }
  int cycles() const { return entry >> 16 & 7; }
  constexpr u32 length() const { return entry >> 19 & 3; }
  int bytes_read() const { return entry >> 21 & 3; }
  bool has_pointer() const { return mode() >= INDIRECT_X && mode() <= INDIRECT; }
  u32 opcode() const { return entry >> 23 & 255; }
  u32 low() const { return operand & 255; }
  u32 high() const { return operand >> 8; }
};

// A read takes a cycle more to cross a page. Other instructions always count that cycle.
u32 indexed(Machine& m, Instruction in, u32 base, u32 index) {
  m.cycle += in.operation() <= LAST_PURE_READ && (base & 255) + index > 255;
  return base + index;
}

// Takes bytes off the stack, and gives the address of the first. The one before it is read and
// dropped, which shows on the bus if the stack lies in the TIA.
u32 pop(World& w, Machine& m, Cpu& cpu, int count) {
  const u32 first = STACK + ((cpu.sp + 1) & 255);
  if (RARELY(!is_ram(first))) peek(w, m, STACK + cpu.sp);
  cpu.sp = (cpu.sp + count) & 255;
  return first;
}

// Gives the address of the operand or its pointer, or for an operand that needs no read, the
// operand.
u32 locate(World& w, Machine& m, Cpu& cpu, Instruction in) {
  // clang-format off
  switch (in.mode()) {
    case IMMEDIATE:   cpu.pc += 2; return m.bus = in.low();
    case ZERO_PAGE:   cpu.pc += 2; return m.bus = in.low();
    case ZERO_PAGE_X: cpu.pc += 2; return ((m.bus = in.low()) + cpu.x) & 255;
    case ZERO_PAGE_Y: cpu.pc += 2; return ((m.bus = in.low()) + cpu.y) & 255;
    case ABSOLUTE:    cpu.pc += 3; m.bus = in.high(); return in.operand;
    case ABSOLUTE_X:  cpu.pc += 3; m.bus = in.high(); return indexed(m, in, in.operand, cpu.x);
    case ABSOLUTE_Y:  cpu.pc += 3; m.bus = in.high(); return indexed(m, in, in.operand, cpu.y);
    case INDIRECT:    cpu.pc += 3; m.bus = in.high(); return in.operand;
    case INDIRECT_X:  cpu.pc += 2; return ((m.bus = in.low()) + cpu.x) & 255;
    case INDIRECT_Y:  cpu.pc += 2; return m.bus = in.low();
    case PULLED:      cpu.pc += 1; return pop(w, m, cpu, in.bytes_read());
    case VECTORED:    cpu.pc += 1; return BREAK_VECTOR;
    default:          cpu.pc += 1; return cpu.a;
  }
  // clang-format on
}

// Follows any pointer at `address`, and gives the operand. One loop makes both reads, since on the
// GPU each `read_bytes` holds a copy of the beam's code.
u32 read_operand(World& w, Machine& m, const Cpu& cpu, Instruction in, u32& address) {
  for (bool is_pointer = in.has_pointer(); is_pointer || in.bytes_read(); is_pointer = false) {
    const u32 bytes = read_bytes(w, m, address, is_pointer ? 2 : in.bytes_read());
    if (!is_pointer) return bytes;
    address = indexed(m, in, bytes, in.mode() == INDIRECT_Y ? cpu.y : 0);
  }
  return address;
}

// While a program only waits for the timer, with a load and a branch back to it, time jumps ahead.
// The last turn before the timer reads 0 is left to run, and so sets the registers.
CALLED void skip_polling(World& w, Machine& m, u32 operation, u32 load, int cycles_a_turn) {
  constexpr u32 ABSOLUTE_BIT = 0x2c, ABSOLUTE_LDY = 0xac, TIMER = 0x284;
  // The loop has a byte more than `is_plain_code` vouches for.
  if (!is_plain_code(load) || !is_plain_code(load + 1) || timer_expired(w, m.cycle)) return;
  const u32 place = rom_place(m, load), opcode = w.rom[place];
  const u32 address = w.rom[place + 1] | w.rom[place + 2] << 8;
  const bool loads = opcode - ABSOLUTE_LDY < 3;
  if ((address & 0x1284) != TIMER || !(loads || opcode == ABSOLUTE_BIT)) return;
  const bool stays =
      operation == BPL ? read_riot(w, m.cycle, address) < 128 : loads && !(address & 1);
  const int turns = min(timer_cycles_left(w, m.cycle) / cycles_a_turn, m.instructions_left / 2) - 1;
  if (!stays || turns <= 0) return;
  m.cycle += turns * cycles_a_turn;
  m.instructions_left -= 2 * turns;
}

// Likewise while it only counts X or Y down. The last turn again sets the flags.
void skip_counting(Machine& m, Cpu& cpu, u32 operation, int cycles_a_turn) {
  constexpr u32 DEX_OPCODE = 0xca, DEY_OPCODE = 0x88;
  if (!is_in_running_code(m, cpu.pc)) return;
  const u32 opcode = m.code[cpu.pc - m.code_start], count = opcode == DEX_OPCODE ? cpu.x : cpu.y;
  if (opcode != DEX_OPCODE && opcode != DEY_OPCODE) return;
  const int until_last = operation == BNE ? (count - 1) & 255 : count <= 128 ? count : 0;
  const int turns = min(until_last, (m.instructions_left - 1) / 2);
  cpu.x = (cpu.x - (opcode == DEX_OPCODE ? turns : 0)) & 255;
  cpu.y = (cpu.y - (opcode == DEY_OPCODE ? turns : 0)) & 255;
  m.cycle += turns * cycles_a_turn;
  m.instructions_left -= 2 * turns;
}

void branch(World& w, Machine& m, Cpu& cpu, u32 operation, u32 offset) {
  constexpr int OVER_ONE_LOAD = -5, LOAD_AND_BRANCH_CYCLES = 6;
  constexpr int OVER_ONE_BYTE = -3, COUNT_AND_BRANCH_CYCLES = 4;
  const u32 target = cpu.pc + i8(offset);
  const int extra_cycles = 1 + ((target ^ cpu.pc) >> 8 & 1);
  m.cycle += extra_cycles;
  cpu.pc = target;
  if (operation != BNE && operation != BPL) return;
  if (RARELY(i8(offset) == OVER_ONE_LOAD)) {
    skip_polling(w, m, operation, target, LOAD_AND_BRANCH_CYCLES + extra_cycles);
  } else if (RARELY(i8(offset) == OVER_ONE_BYTE)) {
    skip_counting(m, cpu, operation, COUNT_AND_BRANCH_CYCLES + extra_cycles);
  }
}

constexpr bool may_jump(u32 operation) {
  const bool branches = operation >= BPL && operation <= BEQ;
  return branches || operation == JMP || operation == JSR || operation == RTS || operation == BRK ||
         operation == RTI;
}

bool is_taken(const Cpu& cpu, u32 operation) {
  // clang-format off
  switch (operation) {
    case BPL: return !is_negative(cpu);
    case BMI: return is_negative(cpu);
    case BVC: return !(cpu.flags & OVERFLOW);
    case BVS: return cpu.flags & OVERFLOW;
    case BCC: return !cpu.carry;
    case BCS: return cpu.carry;
    case BNE: return !is_zero(cpu);
    default:  return is_zero(cpu);
  }
  // clang-format on
}

// What an instruction writes: `count` bytes, highest first, to falling addresses on the stack.
struct Writes {
  u32 address, bytes;
  int count;
};

Writes push(Cpu& cpu, u32 bytes, int count) {
  const u32 top = STACK + cpu.sp;
  cpu.sp = (cpu.sp - count) & 255;
  return {top, bytes, count};
}

Writes jump_to_subroutine(Cpu& cpu, u32 address) {
  const u32 last_byte = (cpu.pc - 1) & 0xffff;
  cpu.pc = address;
  return push(cpu, last_byte, 2);
}

Writes software_interrupt(Cpu& cpu, u32 address) {
  const u32 saved = ((cpu.pc + 1) & 0xffff) << 8 | status(cpu);
  cpu.flags |= INTERRUPT;
  cpu.pc = address;
  return push(cpu, saved, 3);
}

Writes operate(World& w, Machine& m, Cpu& cpu, u32 operation, u32 address, u32 value) {
  const auto store = [=](u32 byte) { return Writes{address, byte, 1}; };
  // clang-format off
  switch (operation) {
    case LDA: cpu.a = tested(cpu, value); break;
    case LDX: cpu.x = tested(cpu, value); break;
    case LDY: cpu.y = tested(cpu, value); break;
    case STA: return store(cpu.a);
    case STX: return store(cpu.x);
    case STY: return store(cpu.y);

    case TAX: cpu.x = tested(cpu, cpu.a); break;
    case TAY: cpu.y = tested(cpu, cpu.a); break;
    case TXA: cpu.a = tested(cpu, cpu.x); break;
    case TYA: cpu.a = tested(cpu, cpu.y); break;
    case TSX: cpu.x = tested(cpu, cpu.sp); break;
    case TXS: cpu.sp = cpu.x; break;

    case AND: cpu.a = tested(cpu, cpu.a & value); break;
    case ORA: cpu.a = tested(cpu, cpu.a | value); break;
    case EOR: cpu.a = tested(cpu, cpu.a ^ value); break;
    case BIT: cpu.result = value << 8 | (cpu.a & value); set_overflow(cpu, value << 1); break;
    case ADC: add(cpu, value); break;
    case SBC: subtract(cpu, value); break;
    case CMP: compare(cpu, cpu.a, value); break;
    case CPX: compare(cpu, cpu.x, value); break;
    case CPY: compare(cpu, cpu.y, value); break;

    case INC: return store(tested(cpu, value + 1));
    case DEC: return store(tested(cpu, value - 1));
    case INX: cpu.x = tested(cpu, cpu.x + 1); break;
    case INY: cpu.y = tested(cpu, cpu.y + 1); break;
    case DEX: cpu.x = tested(cpu, cpu.x - 1); break;
    case DEY: cpu.y = tested(cpu, cpu.y - 1); break;

    case ASL: return store(shift_left(cpu, value, 0));
    case ROL: return store(shift_left(cpu, value, cpu.carry));
    case LSR: return store(shift_right(cpu, value, 0));
    case ROR: return store(shift_right(cpu, value, cpu.carry));
    case ASL_A: cpu.a = shift_left(cpu, cpu.a, 0); break;
    case ROL_A: cpu.a = shift_left(cpu, cpu.a, cpu.carry); break;
    case LSR_A: cpu.a = shift_right(cpu, cpu.a, 0); break;
    case ROR_A: cpu.a = shift_right(cpu, cpu.a, cpu.carry); break;

    case BPL: case BMI: case BVC: case BVS: case BCC: case BCS: case BNE: case BEQ:
      if (is_taken(cpu, operation)) branch(w, m, cpu, operation, value);
      break;

    case JMP: cpu.pc = address; break;
    case JSR: return jump_to_subroutine(cpu, address);
    case RTS: cpu.pc = value + 1; break;
    case BRK: return software_interrupt(cpu, value);
    case RTI: set_status(cpu, value & 255); cpu.pc = value >> 8; break;

    case PHA: return push(cpu, cpu.a, 1);
    case PHP: return push(cpu, status(cpu), 1);
    case PLP: set_status(cpu, value); break;

    case CLC: cpu.carry = 0; break;
    case SEC: cpu.carry = 1; break;
    case CLD: cpu.flags &= ~DECIMAL; break;
    case SED: cpu.flags |= DECIMAL; break;
    case CLI: cpu.flags &= ~INTERRUPT; break;
    case SEI: cpu.flags |= INTERRUPT; break;
    case CLV: cpu.flags &= ~OVERFLOW; break;
  }
  // clang-format on
  return {};
}

void perform(World& w, Machine& m, Cpu& cpu, Instruction in) {
  m.cycle += in.cycles();
  m.bus = in.opcode();
  u32 address = locate(w, m, cpu, in);
  const u32 value = read_operand(w, m, cpu, in, address);
  Writes out = operate(w, m, cpu, in.operation(), address, value);
  NOT_UNROLLED for (int i = 0; i < out.count; ++i) {
    const u32 to = i ? STACK + ((out.address - i) & 255) : out.address;
    write(w, m, to, out.bytes >> 8 * (out.count - 1 - i) & 255);
  }
  // JSR and BRK end by reading their target's high byte, which shows in code that runs in the TIA.
  if (out.count > 1) m.bus = cpu.pc >> 8;
}
