// What a sanitised build calls, in place of the sanitisers' own runtimes, which a compiler may lack
// and which cannot be loaded into a running Python. It is compiled apart, with no sanitiser.
//
// A fault ends the process, which is check_env's child. The parent reads the Watch.

using i64 = long long;
using u64 = unsigned long long;

// testing/_watch.py has the same two.
enum Finding : i64 {
  NOTHING,
  ZERO_DIVISOR,
  OVERFLOW,
  BAD_SHIFT,
  BAD_CAST,
  BAD_INDEX,
  BAD_READ,
  BAD_WRITE,
  TOO_DEEP,
  OVERDUE,
  BAD_QUOTIENT,
};
constexpr int MOST_PLACES = 64;
struct Watch {
  u64 stack_low, stack_high;
  volatile i64 overdue;
  const i64* engines_fault;
  i64 finding, value;
  char type[64], file[1024];
  i64 line;
  u64 last_place;
  u64 callers[MOST_PLACES], loop[MOST_PLACES];  // A zero ends each.
};

extern "C" {
[[noreturn]] void _exit(int);
Watch* gpz_watch;
}

// The compilers' own records, which are alike in g++ and clang.
struct Location {
  const char* file;
  unsigned line, column;
};
struct Type {
  unsigned short kind, info;
  char name[1];
};
struct Operation {
  Location at;
  const Type *first, *second;
};
struct Global {
  u64 start, size, padded_size, others[5];
};

namespace {

struct Frame {
  const Frame* caller;
  u64 place;
};

const Global* globals;
u64 global_count, globals_low = ~0ull, globals_high;
const Frame* outermost;

void note_callers(const Frame* frame) {
  Watch& watch = *gpz_watch;
  int count = 0;
  while (count < MOST_PLACES - 1) {
    watch.callers[count++] = frame->place;
    if (frame->caller <= frame || u64(frame->caller) >= watch.stack_high) break;
    frame = frame->caller;
  }
  watch.callers[count] = 0;
}

template <int SIZE>
void copy(char (&to)[SIZE], const char* text) {
  for (int i = 0; text && text[i] && i < SIZE - 1; ++i) to[i] = text[i];
}

[[noreturn]] void stop(const Frame* frame, Finding finding) {
  note_callers(frame);
  gpz_watch->finding = finding;
  _exit(1);
}

void object(const Frame* frame, Finding finding, const Operation* operation, const Type* type,
            i64 value = 0) {
  if (!gpz_watch) return;
  copy(gpz_watch->file, operation->at.file);
  copy(gpz_watch->type, type->name);
  gpz_watch->line = operation->at.line;
  gpz_watch->value = value;
  stop(frame, finding);
}

i64 number(const Type* type, u64 bits) {
  const int spare = 64 - (1 << (type->info >> 1));
  return type->info & 1 && spare > 0 ? i64(bits << spare) >> spare : i64(bits);
}

// For each 8 bytes of the stack, the compiler keeps a byte that says how many are a variable's.
bool is_between_variables(u64 address) {
  if (address >= gpz_watch->stack_low && address < gpz_watch->stack_high) {
    const signed char usable = *reinterpret_cast<signed char*>(address / 8 + SHADOW_OFFSET);
    return usable != 0 && int(address % 8) >= usable;
  }
  if (address < globals_low || address >= globals_high) return false;
  for (const Global* global = globals; global < globals + global_count; ++global) {
    const u64 offset = address - global->start;
    if (offset >= global->size && offset < global->padded_size) return true;
  }
  return false;
}

inline void check_access(const Frame* frame, u64 address, u64 size, Finding finding) {
  if (!gpz_watch || !size) return;
  gpz_watch->last_place = frame->place;
  if (is_between_variables(address) || is_between_variables(address + size - 1)) {
    stop(frame, finding);
  }
}

// An endless loop is in the outermost function that still runs code of its own.
void note_loop(const Frame* frame) {
  Watch& watch = *gpz_watch;
  if (frame->caller < outermost) return;
  if (frame->caller > outermost) {
    outermost = frame->caller;
    note_callers(frame);
    for (u64& place : watch.loop) place = 0;
  }
  int at = 0;
  while (at < MOST_PLACES - 2 && watch.loop[at] && watch.loop[at] != frame->place) ++at;
  watch.loop[at] = frame->place;
}

}  // namespace

#define HERE static_cast<const Frame*>(__builtin_frame_address(0))
#define HANDLER extern "C" __attribute__((visibility("hidden"))) void

// Every stretch of code with no branch in it begins with this.
HANDLER __sanitizer_cov_trace_pc() {
  if (!gpz_watch) return;
  Watch& watch = *gpz_watch;
  watch.last_place = HERE->place;
  if (u64(HERE) < watch.stack_low) stop(HERE, TOO_DEEP);
  if (watch.overdue) note_loop(HERE);
  if (watch.engines_fault && *watch.engines_fault) {
    note_callers(HERE);
    watch.engines_fault = nullptr;
  }
}

#define ON_OVERFLOW(name)                                        \
  HANDLER __ubsan_handle_##name##_overflow(const Operation* o) { \
    object(HERE, OVERFLOW, o, o->first);                         \
  }
ON_OVERFLOW(add)
ON_OVERFLOW(sub)
ON_OVERFLOW(mul)
ON_OVERFLOW(negate)

HANDLER __ubsan_handle_divrem_overflow(const Operation* o, u64, u64 divisor) {
  object(HERE, divisor ? BAD_QUOTIENT : ZERO_DIVISOR, o, o->first);
}

HANDLER __ubsan_handle_shift_out_of_bounds(const Operation* o, u64, u64 places) {
  object(HERE, BAD_SHIFT, o, o->first, number(o->second, places));
}

HANDLER __ubsan_handle_float_cast_overflow(const Operation* o) {
  object(HERE, BAD_CAST, o, o->second);
}

HANDLER __ubsan_handle_out_of_bounds(const Operation* o, u64 index) {
  object(HERE, BAD_INDEX, o, o->first, number(o->second, index));
}

#define ON_ACCESS(size)                                                                   \
  HANDLER __asan_load##size##_noabort(u64 at) { check_access(HERE, at, size, BAD_READ); } \
  HANDLER __asan_store##size##_noabort(u64 at) { check_access(HERE, at, size, BAD_WRITE); }
ON_ACCESS(1)
ON_ACCESS(2)
ON_ACCESS(4)
ON_ACCESS(8)
ON_ACCESS(16)
HANDLER __asan_loadN_noabort(u64 at, u64 size) { check_access(HERE, at, size, BAD_READ); }
HANDLER __asan_storeN_noabort(u64 at, u64 size) { check_access(HERE, at, size, BAD_WRITE); }

HANDLER __asan_register_globals(const Global* all, u64 count) {
  globals = all;
  global_count = count;
  for (const Global* global = all; global < all + count; ++global) {
    const u64 end = global->start + global->padded_size;
    if (global->start < globals_low) globals_low = global->start;
    if (end > globals_high) globals_high = end;
  }
}

#define ON_MARK(byte) \
  HANDLER __asan_set_shadow_##byte(void* at, u64 size) { __builtin_memset(at, 0x##byte, size); }
ON_MARK(00)
ON_MARK(f1)
ON_MARK(f2)
ON_MARK(f3)
ON_MARK(f8)

// These serve checks that are not made.
HANDLER __asan_unregister_globals() {}
HANDLER __asan_handle_no_return() {}
HANDLER __asan_alloca_poison() {}
HANDLER __asan_allocas_unpoison() {}
HANDLER __asan_before_dynamic_init() {}
HANDLER __asan_after_dynamic_init() {}
