// The threads that a call may use, and the memory that it works in.

using Task = void (*)(const void* context, i64 begin, i64 end, int worker);

struct Threads {
  void (*pool)(Task, const void* context, i64 count, int threads);
  i64 count;

  // Calls job(index, worker) for each index. No two jobs at a time have the same worker.
  template <class Job>
  void each(i64 jobs, const Job& job) const {
    // Volatile, since an inlined copy of the job might fuse other multiplies than the pool's does.
    const volatile Task task = [](const void* context, i64 begin, i64 end, int worker) {
      const FlushSubnormals flush;
      for (i64 index = begin; index < end; ++index) {
        (*static_cast<const Job*>(context))(index, worker);
      }
    };
    const int useful = int(min(count, jobs));
    useful > 1 ? pool(task, &job, jobs, useful) : task(&job, 0, jobs, 0);
  }
};

// Hands out pieces of the caller's memory. Without any, it only counts the bytes that it would
// need.
class Arena {
 public:
  explicit Arena(u64 memory) : start(pieces(memory, CACHE_LINE) * CACHE_LINE) {}

  bool only_counts() const { return !start; }
  i64 bytes_needed() const { return used + CACHE_LINE; }

  template <class T>
  T* take(i64 count) {
    const u64 address = start + used;
    used += pieces(count * sizeof(T), CACHE_LINE) * CACHE_LINE;
    return reinterpret_cast<T*>(address);
  }

  // Of what `make` gives, each of which may take memory of its own.
  template <class Make>
  auto array(i64 count, Make make) {
    auto* items = take<decltype(make())>(count);
    for (i64 i = 0; i < count; ++i) {
      const auto item = make();
      if (!only_counts()) __builtin_memcpy(static_cast<void*>(items + i), &item, sizeof item);
    }
    return items;
  }

  Matrix matrix(i64 rows, int columns) {
    return {take<float>(rows * pitch_for(columns)), pitch_for(columns)};
  }

 private:
  u64 start, used = 0;
};
