// A view that is indexed like a C array, whatever the memory behind it looks like.

// In debug mode a view knows its field's name, and a bad index is reported instead of used.
struct IndexCheck {
#if GPZ_DEBUG
  const char* field;
  Fault* fault;

  IndexCheck(const char* field, Fault* fault) : field(field), fault(fault) {}

  int operator()(int index, int size) const {
    if (index >= 0 && index < size) return index;
    if (!fault->kind) *fault = {BAD_INDEX, {i64(field), index, size}};
    return 0;
  }
#else
  IndexCheck(const char*, Fault*) {}
  int operator()(int index, int) const { return index; }
#endif
};

// Consecutive elements lie PITCH apart, with other envs' elements between them.
template <class T, int PITCH, int SIZE, int... INNER>
class Array {
  static constexpr int STRIDE = (PITCH * ... * INNER);
  T* data;
  IndexCheck check;

 public:
  Array(T* data, IndexCheck check) : data(data), check(check) {}

  static constexpr int size() { return SIZE; }

  decltype(auto) operator[](int index) { return at<T>(index); }
  decltype(auto) operator[](int index) const { return at<const T>(index); }

 private:
  template <class Element>
  decltype(auto) at(int index) const {
    Element* element = data + check(index, SIZE) * STRIDE;
    if constexpr (sizeof...(INNER) == 0) {
      return *element;
    } else {
      return Array<Element, PITCH, INNER...>(element, check);
    }
  }
};
