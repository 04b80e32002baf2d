// The GPU flushes subnormal floats to zero, so the CPU must too while it runs a kernel.
class FlushSubnormals {
#if defined(__x86_64__)
  static constexpr u64 FLUSH = 0x8040;
  static u64 mode() { return __builtin_ia32_stmxcsr(); }
  static void set_mode(u64 mode) { __builtin_ia32_ldmxcsr(u32(mode)); }
#elif defined(__aarch64__)
  static constexpr u64 FLUSH = 1 << 24;
  static u64 mode() {
    u64 mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set_mode(u64 mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "gpu_pz runs on x86-64 and 64-bit Arm processors"
#endif
  const u64 before = mode();

 public:
  FlushSubnormals() { set_mode(before | FLUSH); }
  ~FlushSubnormals() { set_mode(before); }
};
