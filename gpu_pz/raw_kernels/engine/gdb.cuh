// Has gdb print a field as its elements, which do not lie side by side.

#if GPZ_DEBUG && defined(__ELF__) && !defined(__CUDACC__)
#if __has_attribute(retain) && defined(__clang__)
__attribute__((retain))  // Or zig's linker drops it.
#endif
__attribute__((used, section(".debug_gdb_scripts"))) static const char GDB_SCRIPT[] =
    "\4gpu_pz-fields\n"
    R"(
import math

class GpuPzField:
    def __init__(self, data, stride, size, *inner):
        self.data, self.stride, self.size, self.inner = data, stride, size, inner

    def display_hint(self):
        return "array"

    def children(self):
        for index in range(self.size):
            yield str(index), self.element(self.data + index * self.stride * math.prod(self.inner))

    def element(self, data):
        if not self.inner:
            value = data.dereference()
            return int(value) if value.type.sizeof == 1 else value
        row = GpuPzField(data, self.stride, *self.inner)
        return "{" + ", ".join(str(value) for _, value in row.children()) + "}"

def gpu_pz_field(value):
    name = value.type.strip_typedefs().unqualified().tag or ""
    if name.startswith("gpz::Array<"):
        return GpuPzField(value["data"], *map(int, name[:-1].split(",")[1:]))

gdb.current_objfile().pretty_printers.append(gpu_pz_field)
)";
#endif
