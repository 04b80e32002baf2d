// Lets several threads write one observation. An `observe` that takes a Share is run by each of
// them, and writes only inside its `each` and `once`, whose calls are dealt out among them.
//
// each(count, f) calls f(i) for each i below count. No two calls may write one value, even of
// different loops. A loop inside a call is all that thread's. Share() leaves nothing to others.

#if defined(__CUDACC__)

class Share {
  u32 sharers_ = 1;
  // How many calls go to others before one is this thread's.
  u32 turn_ = 0;

 public:
  Share() = default;
  Share(int place, int sharers) : sharers_(sharers), turn_(place) {}

  template <class F>
  void each(int count, F f) {
    const u32 sharers = sharers_, turn = turn_;
    *this = Share();
    [[maybe_unused]] const messages::OnItsOwn on_its_own{};
    for (int i = turn; i < count; i += sharers) f(i);
    *this = Share((turn + sharers - u32(count) % sharers) % sharers, sharers);
  }

  template <class F>
  void once(F f) {
    each(1, [&](int) { f(); });
  }
};

#else

// For the backwards build, which runs `observe` once for each of its loops.
struct OneLoop {
  int chosen, seen = 0;
  bool running = false;
};

class Share {
  OneLoop* only_ = nullptr;

 public:
  Share() = default;
  explicit Share(OneLoop& only) : only_(&only) {}

  template <class F>
  void each(int count, F f) {
    if (GPZ_BACKWARDS && only_) {
      const bool nested = only_->running;
      if (!nested && only_->seen++ != only_->chosen) return;
      only_->running = true;
      for (int i = count - 1; i >= 0; --i) f(i);
      only_->running = nested;
    } else if (count <= 8) {
      UNROLLED for (int i = 0; i < count; ++i) f(i);
    } else {
      for (int i = 0; i < count; ++i) f(i);
    }
  }

  template <class F>
  void once(F f) {
    each(1, [&](int) { f(); });
  }
};

#endif
