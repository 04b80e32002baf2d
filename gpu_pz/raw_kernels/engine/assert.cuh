// It comes after the World, which may have a field of this name.
#if GPZ_ASSERTS
#define assert(...) \
  ((__VA_ARGS__) ? void() : ::gpz::messages::fail(__FILE__, __LINE__, #__VA_ARGS__))
#endif
