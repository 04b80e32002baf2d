// Calls the rules' `observe` in whichever of its two forms they have: with a Share, or without.

// The arguments are packs, since a compiler may refuse a call of the wrong length without trying
// it.
template <class... Given>
auto can_observe(int, Given&&... given)
    -> decltype(rules::observe(static_cast<Given&&>(given)...), true);
template <class... Given>
int can_observe(long, Given&&...);

template <class... Given>
void observe_with(Given&&... given) {
  rules::observe(static_cast<Given&&>(given)...);
}

struct Unrelated {};
Obs any_obs();
template <class T>
T& any_reference();
template <class Fourth>
constexpr bool OBSERVE_TAKES =
    same_type<decltype(can_observe(0, any_world(), 0, any_obs(), any_reference<Fourth>())), bool>;

// A template that takes anything at all is some helper of the rules' own.
constexpr bool SHARES_OBSERVE = OBSERVE_TAKES<Share> && !OBSERVE_TAKES<Unrelated>;

template <class Row>
void write_observation(const World& w, int agent, Row obs, Share share) {
  if constexpr (!SHARES_OBSERVE) {
    observe_with(w, agent, obs);
  } else {
#if GPZ_BACKWARDS
    // The loops run from last to first, and then what lies outside them, so that any two writes to
    // one value change places.
    const auto run_loop = [&](int chosen) {
      OneLoop only{chosen};
      Share one(only);
      observe_with(w, agent, obs, one);
      return only.seen;
    };
    for (int loop = run_loop(-1) - 1; loop >= -1; --loop) run_loop(loop);
#else
    if constexpr (GPZ_PRINTS) {
      bool leads = false;
      Share(share).once([&] { leads = true; });
      messages::set_repeating(!leads);
    }
    observe_with(w, agent, obs, share);
#endif
  }
}
