// A toy kernel that reverses each block's stretch of `in` into `out` and counts the elements.
// Defining BUG plants one of the faults that the tools must catch.

constexpr int BLOCK = 64;

struct Args {
  const int* in;
  int* out;
  int* count;
  int size;
};

enum class Bug {
  none,
  missing_barrier,
  missing_second_barrier,
  plain_counter,
  tail_overrun,
  tail_overread,
  shared_overflow,
  unwritten_shared,
  early_return,
  order_of_blocks,
};

template <Bug bug>
__device__ void reverse(const Args& args) {
  __shared__ int stage[BLOCK];
  const int t = threadIdx.x, first = blockIdx.x * BLOCK, i = first + t;
  const int length = args.size - first < BLOCK ? args.size - first : BLOCK;
  if (bug == Bug::early_return && t >= length) return;

  if (t < length + (bug == Bug::tail_overread) && (bug != Bug::unwritten_shared || t > 0))
    stage[t + (bug == Bug::shared_overflow)] = args.in[i];
  if (bug != Bug::missing_barrier) __syncthreads();
  if (t < length) args.out[i] = stage[length - 1 - t];
  if (bug == Bug::tail_overrun && t == length) args.out[i] = 0;
  if (bug != Bug::missing_second_barrier) __syncthreads();
  stage[t] = 0;

  if (bug == Bug::order_of_blocks && t == 0 && first == 0) args.out[BLOCK] = -1;
  if (t < length) bug == Bug::plain_counter ? ++*args.count : atomicAdd(args.count, 1);
}

extern "C" __global__ void planted(const Args args) { reverse<Bug::BUG>(args); }
