// The optional parts of the rules. A function of the same name in the rules hides the one here, so
// that a wrong signature is a compile error and is never passed over.

namespace default_hooks {

template <class T, T VALUE>
struct Unwritten {
  constexpr operator T() const { return VALUE; }
};
using Always = Unwritten<bool, true>;
using Never = Unwritten<bool, false>;
using Nothing = Unwritten<int, 0>;

// Whether the agent is still in the episode. Once false it stays so until the reset.
inline Always alive(const World&, int /*agent*/) { return {}; }

// Whether the next step reads this living agent's action.
inline Always acting(const World&, int /*agent*/) { return {}; }

// `action` counts along the action mask: through all the parts of a MultiDiscrete.
inline Always legal(const World&, int /*agent*/, int /*action*/) { return {}; }

// Truncates the episode as the time limit does, for a limit that counts something other than steps.
inline Never out_of_time(const World&) { return {}; }

// Which of the Spec's backgrounds the observations start from.
inline Nothing background(const World&) { return {}; }

// Runs on many threads after `reset` and after `step`, with the scratch that they left.
#ifdef GPZ_FOLLOW_UP
inline Nothing follow_up(World&) { return {}; }
#endif

// Fills scratch fields for `observe` and `observe_global`, which run straight after it.
inline Nothing prepare(World&) { return {}; }

// Writes the Spec's own global state.
inline Nothing observe_global(const World&, GlobalState) { return {}; }

}  // namespace default_hooks
