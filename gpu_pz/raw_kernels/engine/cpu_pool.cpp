// The process's worker threads, shared by every env. OpenMP would hang after a fork and can
// displace torch's copy, and Python's pools take longer to hand over a step than the step takes.
//
// The caller works too, and takes over whatever a worker has not started, so it never waits for a
// thread to wake. Workers stay awake only briefly after a job, to leave the cores to a learner.

using i64 = long long;
using Task = void (*)(const void* context, i64 begin, i64 end, int worker);

// Declared by hand, with room to spare, so that no C library's headers need be installed.
struct alignas(64) Opaque {
  char bytes[128];
};
struct Time {
  long seconds, nanoseconds;
};
extern "C" {
int pthread_create(void** thread, const void* attributes, void* (*start)(void*), void* argument);
int pthread_mutex_init(Opaque*, const void*);
int pthread_mutex_lock(Opaque*);
int pthread_mutex_unlock(Opaque*);
int pthread_cond_init(Opaque*, const void*);
int pthread_cond_wait(Opaque*, Opaque*);
int pthread_cond_signal(Opaque*);
int sched_yield();
int timespec_get(Time*, int base);
}

namespace {

constexpr int MOST_THREADS = 256;
constexpr i64 AWAKE_NANOSECONDS = 100000;
constexpr i64 PIECES_PER_SHARE = 8;

struct alignas(64) Atomic {
  i64 value;

  i64 get() const { return __atomic_load_n(&value, __ATOMIC_SEQ_CST); }
  void set(i64 next) { __atomic_store_n(&value, next, __ATOMIC_SEQ_CST); }
  i64 add(i64 amount) { return __atomic_fetch_add(&value, amount, __ATOMIC_SEQ_CST); }
  i64 exchange(i64 next) { return __atomic_exchange_n(&value, next, __ATOMIC_SEQ_CST); }
};

enum Duty : i64 { IDLE, INVITED, WORKING };

struct Worker {
  Atomic duty;
  Atomic asleep;
  Opaque mutex, wake;
};

// A thread gets the same share at each step, so its envs' state stays in its own cache.
struct Job {
  Task task;
  const void* context;
  i64 count;
  int threads;
  Atomic next_in_share[MOST_THREADS];

  i64 share_start(int share) const { return count * share / threads; }
};

Atomic in_use;
int started = 1;  // Worker 0 is the caller.
Worker workers[MOST_THREADS];
Job job;

i64 nanoseconds() {
  Time time;
  timespec_get(&time, 1);
  return time.seconds * 1000000000ll + time.nanoseconds;
}

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

bool change_duty(Worker& worker, i64 from, i64 to) {
  return __atomic_compare_exchange_n(&worker.duty.value, &from, to, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST);
}

void work(int worker) {
  const i64 piece = job.count / (job.threads * PIECES_PER_SHARE) + 1;
  for (int offset = 0; offset < job.threads; ++offset) {
    const int share = (worker + offset) % job.threads;
    const i64 end = job.share_start(share + 1);
    for (i64 begin; (begin = job.next_in_share[share].add(piece)) < end;) {
      job.task(job.context, begin, begin + piece < end ? begin + piece : end, worker);
    }
  }
}

void await_invitation(Worker& worker) {
  const i64 since = nanoseconds();
  while (worker.duty.get() != INVITED) {
    relax();
    if (static_cast<unsigned long long>(nanoseconds() - since) < AWAKE_NANOSECONDS) continue;
    pthread_mutex_lock(&worker.mutex);
    worker.asleep.set(true);
    if (worker.duty.get() != INVITED) pthread_cond_wait(&worker.wake, &worker.mutex);
    worker.asleep.set(false);
    pthread_mutex_unlock(&worker.mutex);
    return;
  }
}

void* serve(void* argument) {
  Worker& worker = *static_cast<Worker*>(argument);
  for (;;) {
    await_invitation(worker);
    if (!change_duty(worker, INVITED, WORKING)) continue;
    work(int(&worker - workers));
    worker.duty.set(IDLE);
  }
}

// If the system refuses a thread, the others take its share.
void start_workers(int wanted) {
  for (void* thread; started < wanted; ++started) {
    Worker& worker = workers[started];
    worker.duty.set(IDLE);
    worker.asleep.set(false);
    pthread_mutex_init(&worker.mutex, nullptr);
    pthread_cond_init(&worker.wake, nullptr);
    if (pthread_create(&thread, nullptr, serve, &worker) != 0) return;
  }
}

void invite(Worker& worker) {
  worker.duty.set(INVITED);
  if (!worker.asleep.exchange(false)) return;
  pthread_mutex_lock(&worker.mutex);
  pthread_mutex_unlock(&worker.mutex);
  pthread_cond_signal(&worker.wake);
}

void dismiss(Worker& worker) {
  if (change_duty(worker, INVITED, IDLE)) return;
  for (int spins = 0; worker.duty.get() != IDLE; ++spins) {
    if (spins < 2000) {
      relax();
    } else {
      sched_yield();
    }
  }
}

}  // namespace

// Runs task over [0, count). A second Python thread that finds the pool busy does its own work.
extern "C" void gpz_pool_run(Task task, const void* context, i64 count, int threads) {
  if (in_use.exchange(true)) return task(context, 0, count, 0);
  start_workers(threads);
  job.task = task;
  job.context = context;
  job.count = count;
  job.threads = threads < started ? threads : started;
  for (int i = 0; i < job.threads; ++i) job.next_in_share[i].set(job.share_start(i));
  for (int i = 1; i < job.threads; ++i) invite(workers[i]);
  work(0);
  for (int i = 1; i < job.threads; ++i) dismiss(workers[i]);
  in_use.set(false);
}

// A forked child has none of its parent's threads.
extern "C" void gpz_pool_forget_threads() {
  started = 1;
  in_use.set(false);
}
