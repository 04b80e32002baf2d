// The CPU's half of messages.cuh. cuda_messages.cuh is its twin.

// Declared by hand, with room to spare, so that no C library's headers need be installed.
struct alignas(16) JumpBuffer {
  char bytes[1024];
};
extern "C" __attribute__((returns_twice)) int _setjmp(JumpBuffer*);
extern "C" __attribute__((noreturn)) void _longjmp(JumpBuffer*, int);

struct Speaker {
  const Args* args;
  JumpBuffer* way_out;
  i64 env;
  bool final_pass, comes_again;
};
static thread_local Speaker speaker;

inline void enter(const Group& g, int lane, bool /*repeats*/) {
  speaker.env = g.first + lane;
  if (GPZ_PRINTS) speaker.comes_again = speaker.final_pass && !g.tile.restarting[lane];
}
inline void set_final_pass(bool final_pass) { speaker.final_pass = final_pass; }
inline void set_repeating(bool) {}
inline i64 env() { return speaker.env; }
inline bool is_heard() { return !speaker.comes_again; }

// Calls f(), which a failed assert leaves at once.
template <class F>
void run_listening(const Args& args, F f) {
  JumpBuffer way_out;
  speaker = {&args, &way_out};
  if (_setjmp(&way_out) == 0) f();
}

// Python's function, whose address follows the fault record, prints it before the rules go on.
template <int COUNT>
void print(const Message<COUNT>& message) {
  (*reinterpret_cast<void (**)(const void*)>(speaker.args->fault + 1))(&message);
}

__attribute__((cold, noinline)) inline void fail(const char* file, int line, const char* claim) {
  if (!speaker.args->fault->kind &&
      __atomic_exchange_n(speaker.args->fault_claim, 1, __ATOMIC_RELAXED) == 0) {
    *speaker.args->fault = {FAILED_ASSERT, {env(), i64(file), line, i64(claim)}};
  }
  _longjmp(speaker.way_out, 1);
}
