// The GPU's half of messages.cuh. CUDA's own assert would spoil the context for good, and its
// printf bypasses Python's stdout.

// It follows the fault record, in the host's memory. _runtime/printing.py has the same sizes.
constexpr int TEXT_BYTES = 1024, LOG_WORDS = GPZ_PRINTS ? 1 << 19 : 1;
struct Transcript {
  char file[TEXT_BYTES], claim[TEXT_BYTES];
  u64 overflowed;
  u64 log[LOG_WORDS];  // Each entry is its length in words, a Message and its texts. Zeros follow.
};

// Helper functions have no World, so each thread notes here which env it works for.
struct Speakers {
  Fault* fault;
  i32* fault_claim;  // The word after it counts the log's words.
  volatile u32 stopped;
  u32 env[THREADS];
  bool final_pass[THREADS];
};
constexpr u32 REPEATS = 1u << 31, COMES_AGAIN = 1u << 30;

inline Speakers& speakers() {
  __shared__ Speakers all;
  return all;
}

inline Transcript& transcript() { return *reinterpret_cast<Transcript*>(speakers().fault + 1); }

// Every thread of a block calls it first.
inline void begin_listening(const Args& args) {
  if (threadIdx.x == 0) {
    speakers().fault = args.fault;
    speakers().fault_claim = args.fault_claim;
    speakers().stopped = 0;
  }
  speakers().env[threadIdx.x] = speakers().final_pass[threadIdx.x] = 0;
  __syncthreads();
}

inline u32& own_word() { return speakers().env[threadIdx.x]; }
inline void set_flag(u32 flag, bool on) { own_word() = (own_word() & ~flag) | (on ? flag : 0); }
inline i64 env() { return own_word() & ~(REPEATS | COMES_AGAIN); }

// A thread prints nothing while another runs the same lines for the same env.
inline void set_repeating(bool repeats) { set_flag(REPEATS, repeats); }

// Nor for a final observation that is about to be made again, as the next one.
inline void set_final_pass(bool final_pass) { speakers().final_pass[threadIdx.x] = final_pass; }

inline void enter(const Group& g, int lane, bool repeats) {
  own_word() = u32(g.first + lane);
  if constexpr (GPZ_PRINTS) {
    set_repeating(repeats);
    set_flag(COMES_AGAIN, speakers().final_pass[threadIdx.x] && !g.tile.restarting[lane]);
  }
}

// While one lives, this thread runs what no other does.
struct OnItsOwn {
  const u32 before = own_word();

  explicit OnItsOwn(bool really = true) {
    if (really) set_repeating(false);
  }
  ~OnItsOwn() { own_word() = before; }
};

inline bool is_heard() { return !(own_word() & (REPEATS | COMES_AGAIN)); }

inline int length_of(const char* text) {
  int length = 0;
  while (text[length]) ++length;
  return length;
}

inline u64 copy_text(char* to, const char* text, int length) {
  for (int i = 0; i < length; ++i) to[i] = text[i];
  to[length] = 0;
  return u64(to);
}

template <int COUNT>
void print(Message<COUNT> message) {
  int words = 1 + sizeof(message) / 8;
  for (const Value& value : message.values) {
    if (value.kind == TEXT) words += length_of(reinterpret_cast<const char*>(value.bits)) / 8 + 1;
  }
  i32* used = speakers().fault_claim + 1;
  const int start = atomicAdd(used, words);
  if (start + words >= LOG_WORDS) {
    atomicMin(used, LOG_WORDS);
    transcript().overflowed = 1;
    return;
  }
  u64* entry = transcript().log + start;
  char* texts = reinterpret_cast<char*>(entry + 1) + sizeof(message);
  for (Value& value : message.values) {
    if (value.kind != TEXT) continue;
    const char* text = reinterpret_cast<const char*>(value.bits);
    value.bits = copy_text(texts, text, length_of(text));
    texts += length_of(text) + 1;
  }
  *reinterpret_cast<Message<COUNT>*>(entry + 1) = message;
  entry[0] = words;
}

// A barrier does not wait for a thread that has exited.
inline void exit_thread() {
#ifdef __CUDACC_RTC__
  asm volatile("exit;" ::: "memory");
#else
  ::emu::exit_thread();
#endif
}

// It follows each barrier, so no thread reads what one that failed an assert has left undone.
inline void leave_if_stopped() {
  if (GPZ_ASSERTS && speakers().stopped) exit_thread();
}

inline void fail(const char* file, int line, const char* claim) {
  if (atomicCAS(speakers().fault_claim, 0, 1) == 0) {
    volatile Fault* record = speakers().fault;
    record->details[0] = env();
    record->details[1] = copy_text(transcript().file, file, min(length_of(file), TEXT_BYTES - 1));
    record->details[2] = line;
    record->details[3] =
        copy_text(transcript().claim, claim, min(length_of(claim), TEXT_BYTES - 1));
    __threadfence_system();
    record->kind = FAILED_ASSERT;
  }
  speakers().stopped = 1;
  exit_thread();
}
