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
  const i64* episode;
  Fault* fault;
  i32* fault_claim;  // The word after it counts the log's words.
  volatile u32 stopped;
  u32 env[THREADS];
};
constexpr u32 REPEATS = 1u << 31;

inline Speakers& speakers() {
  __shared__ Speakers all;
  return all;
}

inline Transcript& transcript() { return *reinterpret_cast<Transcript*>(speakers().fault + 1); }

// Every thread of a block calls it first.
inline void begin_listening(const Args& args) {
  if (threadIdx.x == 0) {
    speakers().episode = args.episode;
    speakers().fault = args.fault;
    speakers().fault_claim = args.fault_claim;
    speakers().stopped = 0;
  }
  __syncthreads();
}

// A thread `repeats` while another runs the same lines for the same env, and then it prints
// nothing.
inline void enter(i64 env, bool repeats) {
  speakers().env[threadIdx.x] = u32(env) | (repeats ? REPEATS : 0);
}
inline i64 env() { return speakers().env[threadIdx.x] & ~REPEATS; }
inline bool is_repeating() { return speakers().env[threadIdx.x] & REPEATS; }
inline void set_repeating(bool repeats) { enter(env(), repeats); }

// While one lives, this thread runs what no other does.
struct OnItsOwn {
  const u32 before = speakers().env[threadIdx.x];

  OnItsOwn() { set_repeating(false); }
  ~OnItsOwn() { speakers().env[threadIdx.x] = before; }
};

inline bool has_started() { return speakers().episode[env()] != 0; }
inline bool is_heard() { return !is_repeating() && has_started(); }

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
  if (!has_started()) return;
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
