"""Small programs of our own for the Atari 2600, most of them drawn from a seed."""

import numpy as np

from gpu_pz.envs._atari.processor import INSTRUCTIONS

VSYNC, VBLANK, WSYNC, COLUBK, CXCLR = 0x00, 0x01, 0x02, 0x09, 0x2C
ORIGIN = 0xF200
# Seaquest's rules see a game that never ends in bytes that these programs leave at 0.
RESULTS = range(0xC0, 0xF0)
_OPCODES = {(operation, mode): int(cell[:2], 16) for operation, mode, cell, _ in INSTRUCTIONS}


def op(operation, mode="IMPLIED", operand=None):
    wide = mode.startswith("ABSOLUTE") or mode == "INDIRECT"
    operands = [] if operand is None else [operand & 255, operand >> 8][: 1 + wide]
    return [_OPCODES[operation, mode], *operands]


def store(address, value):
    return op("LDA", "IMMEDIATE", value) + op("STA", _mode_of(address), address)


def move(source, target):
    return op("LDA", _mode_of(source), source) + op("STA", _mode_of(target), target)


def _mode_of(address):
    return "ZERO_PAGE" if address < 256 else "ABSOLUTE"


def repeat(times, body):
    """It counts in X, which `body` must keep."""
    return op("LDX", "IMMEDIATE", times) + body + op("DEX") + op("BNE", "IMMEDIATE", -len(body) - 3)


def lines(count):
    return repeat(count, op("STA", "ZERO_PAGE", WSYNC))


def idle(cycles):
    """Any number but 1."""
    return op("BIT", "ZERO_PAGE", 0x80) * (cycles % 2) + op("NOP") * (cycles // 2 - cycles % 2)


_CLEAR = op("LDA", "IMMEDIATE", 0) + repeat(128, op("STA", "ZERO_PAGE_X", 0x7F))
_SYNC = store(VSYNC, 2) + lines(3) + store(VSYNC, 0)


def rom(frame, size=4096, bank_size=4096, extra_ram=False):
    """Clears RAM, and then plays `frame` between vertical syncs. Every bank has the same code."""
    code = _CLEAR + _SYNC + frame + op("JMP", "ABSOLUTE", ORIGIN + len(_CLEAR))
    data = np.random.default_rng(0).integers(256, size=size).astype(np.uint8)
    # ale-py takes this for the sign of extra RAM.
    data.reshape(-1, 4096)[:, : 256 * extra_ram] = 0
    for bank in data.reshape(-1, bank_size):
        bank[ORIGIN % bank_size :][: len(code)] = code
        bank[-4:] = [ORIGIN & 255, ORIGIN >> 8] * 2
    return data


def arithmetic(seed, count=150):
    """Random instructions in every mode, binary and decimal, whose flags and timing all show."""
    rng, code = np.random.default_rng(seed), store(0x295, 255)
    chosen = [
        (operation, mode)
        for operation, mode in _OPCODES
        if operation not in ("JMP", "JSR", "RTS", "RTI", "BRK", "TXS", "PHA", "PHP")
        and mode != "PULLED"
    ]
    for index in range(count):
        operation, mode = chosen[rng.integers(len(chosen))]
        place, near = int(rng.choice(RESULTS[:16])), int(rng.integers(16))
        writes = operation in ("STA", "STX", "STY", "INC", "DEC", "ASL", "LSR", "ROL", "ROR")
        far = place if writes else int(rng.choice([place, 0xF0F8]))
        if mode.endswith(("_X", "_Y")):
            code += op(f"LD{mode[-1]}", "IMMEDIATE", near)
        if mode.startswith("INDIRECT"):
            code += op("PHA") + store(0xF0, far & 255) + store(0xF1, far >> 8) + op("LDA", "PULLED")
        operand = {
            "IMPLIED": None,
            "IMMEDIATE": int(rng.integers(256)),
            "INDIRECT_X": 0xF0 - near,
            "INDIRECT_Y": 0xF0,
        }.get(mode, far if mode.startswith("ABSOLUTE") else place)
        is_branch = operation[0] == "B" and operation != "BIT"
        code += op(operation, mode, 1) + op("INY") if is_branch else op(operation, mode, operand)
        # The flags become an operand of later instructions.
        code += op("PHP") + op("STA", "ZERO_PAGE", RESULTS[32 + index % 8]) + op("LDA", "PULLED")
        code += op("EOR", "ZERO_PAGE", place) + op("STA", "ZERO_PAGE", place) if index % 2 else []
    return code + move(0x284, RESULTS[40]) + op("CLD") + lines(200)


def timers(seed):
    """Each interval, read before and after it expires, and waited for in each usual way."""
    rng, code, results = np.random.default_rng(seed), [], iter(RESULTS)
    waits = [("LDA", 0x284, "BNE"), ("LDY", 0x284, "BPL"), ("BIT", 0x285, "BPL")]
    for _ in range(8):
        interval = int(rng.integers(4))
        code += store(0x294 + interval, int(rng.integers([200, 60, 20, 3][interval])) + 1)
        if interval and rng.random() < 0.6:
            load, address, branch = waits[rng.integers(3)]
            code += op(load, "ABSOLUTE", address) + op(branch, "IMMEDIATE", -5)
        for _ in range(3):
            code += idle(int(rng.integers(2, 40)))
            code += move(0x285, next(results)) + move(0x284, next(results))
    return code + lines(60)


def picture(seed, writes=275):
    """Writes to random registers at random moments, and keeps the collisions that result."""
    rng = np.random.default_rng(seed)
    registers = [VBLANK, *range(0x04, 0x15), *range(0x1B, 0x2C), 0x1B, 0x1C, 0x2A]
    code, results = store(VBLANK, 0) + lines(38), iter(RESULTS)
    for index in range(writes):
        if rng.random() < 0.5:
            code += op("STA", "ZERO_PAGE", WSYNC)
        if rng.random() < 0.7:
            code += repeat(int(rng.integers(1, 13)), [])
        code += idle(int(rng.choice([0, 0, 2, 3])))
        code += store(int(rng.choice(registers)), int(rng.integers(256)))
        if index % 55 == 54:
            code += [byte for latch in range(8) for byte in move(latch, next(results))]
            code += op("STA", "ZERO_PAGE", CXCLR)
    return code


def ragged_frames(stalls):
    """Frames of many colours and heights. With `stalls`, one in eight stays unfinished."""
    counter, height = RESULTS[:2]
    scramble = op("LDA", "ZERO_PAGE", height) + op("ASL_A") * 2 + op("SEC")
    scramble += op("ADC", "ZERO_PAGE", height) + op("STA", "ZERO_PAGE", height)
    spin = op("LDY", "IMMEDIATE", 60) + repeat(255, []) + op("DEY") + op("BNE", "IMMEDIATE", -8)
    stall = op("LDA", "ZERO_PAGE", counter) + op("AND", "IMMEDIATE", 7)
    stall += op("BNE", "IMMEDIATE", len(spin)) + spin
    varying = op("LDX", "ZERO_PAGE", height) + lines(1)[2:]
    colour = op("INC", "ZERO_PAGE", counter) + move(height, COLUBK)
    return scramble + colour + lines(41) + varying + stall * stalls + store(VBLANK, 0)


def colour_changes(seed):
    """Lines on which a colour or the blank changes as often as the 6502 can store."""
    rng = np.random.default_rng(seed)
    code = store(VBLANK, 0) + lines(38)
    for register in (0x04, 0x05, 0x0D, 0x0E, 0x0F, 0x1B, 0x1C):
        code += store(register, int(rng.integers(256)))
    for line in range(40):
        for load in ("LDA", "LDX", "LDY"):
            code += op(load, "IMMEDIATE", int(rng.integers(256)))
        code += op("STA", "ZERO_PAGE", WSYNC) + op("STA", "ZERO_PAGE", 0x2A) * (line % 2)
        code += idle(int(rng.integers(2, 5)))
        registers = [[COLUBK], range(0x06, 0x0A), [VBLANK, COLUBK]][line % 3]
        for turn in range(25):
            code += op(("STA", "STX", "STY")[turn % 3], "ZERO_PAGE", int(rng.choice(registers)))
        code += store(VBLANK, 0)
    return code + lines(130)


def frames_that_stop_within_a_row(seed):
    """Each has its own colours, and ends in one of two lines at a moment that varies. That is
    always a multiple of four pixels, since ale-py may paint on up to the next."""
    place = RESULTS[0]
    code = op("LDA", "ZERO_PAGE", place) + op("CLC") + op("ADC", "IMMEDIATE", 38 + 4 * seed)
    code += op("STA", "ZERO_PAGE", place) + op("STA", "ZERO_PAGE", COLUBK) + op("ASL_A")
    code += op("STA", "ZERO_PAGE", 0x08) + op("STA", "ZERO_PAGE", 0x0E) + store(VSYNC, 2)
    code += lines(60) + op("LDA", "ZERO_PAGE", place) + op("LSR_A") * 4 + op("TAY")
    code += idle(3) + op("DEY") + op("BPL", "IMMEDIATE", -5) + idle(3) + store(VSYNC, 0)
    return code + op("JMP", "ABSOLUTE", ORIGIN + len(_CLEAR + _SYNC))


def counted_delays(seed):
    """Loops that only count, from any number and entered at either instruction."""
    rng, code, results = np.random.default_rng(seed), [], iter(RESULTS)
    for count in [0, 1, 128, 129, *rng.integers(256, size=8).tolist()]:
        index, branch = rng.choice(["X", "Y"]), rng.choice(["BNE", "BPL"])
        code += store(0x295, 255) + op(f"LD{index}", "IMMEDIATE", count)
        code += (op("LDA", "IMMEDIATE", 1) + op("BNE", "IMMEDIATE", 1)) * int(rng.integers(2))
        code += op(f"DE{index}") + op(branch, "IMMEDIATE", -3) + op("PHP")
        code += op(f"ST{index}", "ZERO_PAGE", next(results)) + move(0x284, next(results))
        code += op("LDA", "PULLED") + op("STA", "ZERO_PAGE", next(results))
    return code + lines(100)


def stack_in_the_tia():
    """Games push onto the TIA's registers to save cycles, and pull from its inputs."""
    point = op("LDX", "IMMEDIATE", 0x1F) + op("TXS")
    pushes = op("PHP") + op("PHA") + op("LDA", "IMMEDIATE", 0xC3) + op("PHA") * 3
    pulls = [
        b for place in RESULTS[:6] for b in op("LDA", "PULLED") + op("STA", "ZERO_PAGE", place)
    ]
    wrapping = op("LDX", "IMMEDIATE", 0xFF) + op("TXS") + store(0xFF, 0x2A) + op("LDA", "PULLED")
    pulls += wrapping + op("STA", "ZERO_PAGE", RESULTS[6])
    return store(0x06, 0x44) + lines(60) + point + pushes + lines(60) + point + pulls + lines(130)


def pointers_in_the_tia(seed):
    """Gopher reads one. Its bytes have the latest collisions above what was last on the bus."""
    rng, code = np.random.default_rng(seed), lines(40)
    for register in (0x0D, 0x0E, 0x0F, 0x1B, 0x1C, 0x1D, 0x1E, 0x1F):
        code += store(register, int(rng.integers(256)))
    for place in RESULTS:
        code += op("STA", "ZERO_PAGE", int(rng.integers(0x10, 0x15))) + op(
            "STA", "ZERO_PAGE", CXCLR
        )
        code += idle(int(rng.integers(2, 90)))
        # The pointer's second byte has bit 4 from the bus, and so leads to the ROM's random bytes.
        pointer, mode = int(rng.integers(0x10, 0x18)), rng.choice(["INDIRECT_X", "INDIRECT_Y"])
        code += op("LDY", "IMMEDIATE", int(rng.integers(16))) + op("LDA", mode, pointer)
        code += op("STA", "ZERO_PAGE", place)
    return code + lines(170)


def jumps():
    """A whole ROM, which calls, breaks, and jumps through a pointer in RAM and one in ROM that
    wraps within its page. Each place that it reaches counts its visits."""
    called, interrupting, through_ram, through_rom, pointer = 0xF800, 0xF820, 0xF840, 0xF860, 0xF9FF
    counts = [op("INC", "ZERO_PAGE", place) for place in RESULTS]
    code = op("LDX", "IMMEDIATE", 0xFF) + op("TXS") + lines(250)
    code += op("JSR", "ABSOLUTE", called) + op("SEC") + op("BRK", "VECTORED") + op("CLC")
    code += op("ROL", "ZERO_PAGE", RESULTS[4])
    code += store(0xF0, through_ram & 255) + store(0xF1, through_ram >> 8)
    data = rom(code + op("JMP", "INDIRECT", 0xF0))
    for address, part in {
        called: counts[0] + op("RTS", "PULLED"),
        interrupting: counts[1] + op("CLC") + op("RTI", "PULLED"),
        through_ram: counts[2] + op("JMP", "INDIRECT", pointer),
        through_rom: counts[3] + op("JMP", "ABSOLUTE", ORIGIN + len(_CLEAR)),
        pointer: [through_rom & 255],
        pointer & 0xFF00: [through_rom >> 8],
        0xFFFE: [interrupting & 255, interrupting >> 8],
    }.items():
        data[address % 4096 :][: len(part)] = part
    return data


def jump_into_the_tia(way):
    """A whole ROM. The TIA's last address gives what the jump left on the bus as an opcode: here
    the target's high byte, which is PLP. RAM follows, and keeps the stack pointer."""
    target = 0x287F
    in_ram = op("TSX") + op("STX", "ZERO_PAGE", RESULTS[0])
    in_ram += op("JMP", "ABSOLUTE", ORIGIN + len(_CLEAR))
    code = op("LDX", "IMMEDIATE", 0xFE) + op("TXS") + lines(250)
    code += [byte for at, value in enumerate(in_ram, 0x80) for byte in store(at, value)]
    data = rom(code + (op(way, "VECTORED") if way == "BRK" else op(way, "ABSOLUTE", target)))
    data[-2:] = [target & 255, target >> 8]
    return data


def banks(hotspots, seed):
    """Switches banks by reads and writes, and keeps bytes of each slice and of any extra RAM."""
    rng, code, results = np.random.default_rng(seed), [], iter(RESULTS)
    for turn in range(8):
        code += op("STA" if turn % 2 else "LDA", "ABSOLUTE", int(rng.choice(hotspots)))
        code += op("STA", "ABSOLUTE", 0xF000 + turn)
        for address in (0xF080 + turn, 0xF090, 0xF4F0, 0xF8F0, 0xFCF0):
            code += move(address, next(results))
    return code + lines(250)
