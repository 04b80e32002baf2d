// The library's entry points. Each returns the bytes of memory that it needs, and given none does
// nothing else.

template <class Args>
i64 enter(void (*job)(const Args&, Arena&), const void* args, u64 memory) {
  const FlushSubnormals flush;
  Arena arena(memory);
  job(*static_cast<const Args*>(args), arena);
  return arena.bytes_needed();
}

#define ENTRY(name, job) \
  extern "C" i64 gpz_##name(const void* args, u64 memory) { return enter(job, args, memory); }

ENTRY(choices_act, act<Choices>)
ENTRY(choices_gradient, gradient<PolicyLoss<Choices>>)
ENTRY(choices_epoch, epoch<PolicyLoss<Choices>>)
ENTRY(gaussian_act, act<Gaussian>)
ENTRY(gaussian_gradient, gradient<PolicyLoss<Gaussian>>)
ENTRY(gaussian_epoch, epoch<PolicyLoss<Gaussian>>)
ENTRY(critic_value, value)
ENTRY(critic_gradient, gradient<ValueLoss>)
ENTRY(critic_epoch, epoch<ValueLoss>)
