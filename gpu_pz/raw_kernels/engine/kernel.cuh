// The whole program, in order. Python inlines every include and supplies the "generated" ones.

#include "generated/switches"

namespace gpz {

#include "base.cuh"
#include "maths.cuh"
#include "faults.cuh"
#include "elements.cuh"
#include "array.cuh"
#include "array_copy.cuh"
#include "mixed_numbers.cuh"
#include "functions.cuh"
#include "rotations.cuh"
#include "gdb.cuh"
#include "random.cuh"
#include "draws.cuh"
#include "generated/layout"
#include "group.cuh"
#include "messages.cuh"

#ifdef __CUDACC__
#include "cuda_threads.cuh"
#else
#include "cpu_threads.cuh"
#endif

#include "share.cuh"
#include "world.cuh"
#include "generated/world"
#include "hooks.cuh"
#include "assert.cuh"

// Internal linkage, or a shared library could not inline the rules.
namespace {
namespace rules {
using namespace default_hooks;
#include "generated/constants"
#include "generated/rules"
}  // namespace rules
}  // namespace

#include "players.cuh"
#include "observing.cuh"

#ifdef __CUDACC__
#include "cuda_packets.cuh"
#include "cuda_rows.cuh"
#else
#include "cpu_rows.cuh"
#endif

#include "transfer.cuh"
#include "generated/transfers"
#include "action_types.cuh"
#include "actions.cuh"
#include "outputs.cuh"
#include "episode.cuh"

}  // namespace gpz

#ifdef __CUDACC__
#include "cuda_entry.cuh"
#else
#include "cpu_entry.cuh"
#endif
