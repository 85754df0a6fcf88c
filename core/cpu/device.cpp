#include "core/runtime/device.hpp"

#include "core/cpu/compiler.hpp"
#include "core/text.hpp"

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>

namespace sim {
namespace {

/// How many parts a box has along each axis. Parts keep whole rows where they can, and enough of them to share faces.
Cell parts_of(const Box& box) {
    constexpr Index cells_in_a_part = 4096, most_parts = 512;
    constexpr Cell thinnest{1024, 8, 4};
    Index wanted = std::clamp<Index>(box.count() / cells_in_a_part, 1, most_parts);
    Cell parts{1, 1, 1};
    for (int axis = 2; axis >= 0; --axis) {
        const Index count = std::clamp<Index>(box.size(axis) / thinnest[axis], 1, wanted);
        parts = parts.with(axis, static_cast<int>(count));
        wanted /= count;
    }
    return parts;
}

Box part_of(const Box& box, Cell parts, int slot) {
    const Cell which{slot % parts.x, slot / parts.x % parts.y, slot / (parts.x * parts.y)};
    Box part = box;
    for (int axis = 0; axis < 3; ++axis) {
        const auto edge = [&](Index n) { return box.begin[axis] + static_cast<int>(box.size(axis) * n / parts[axis]); };
        part.begin = part.begin.with(axis, edge(which[axis]));
        part.end = part.end.with(axis, edge(which[axis] + 1));
    }
    return part;
}

class Cpu : public Device {
public:
    explicit Cpu(int threads) : threads_(threads > 0 ? threads : omp_get_max_threads()) {}

    bool is_gpu() const override { return false; }
    std::string name() const override { return counted(static_cast<std::size_t>(threads_), "thread"); }
    std::size_t available_memory() const override { return host_memory(); }

    // calloc leaves large blocks untouched, so each page lands near the thread that first writes it.
    Memory allocate(std::size_t bytes) override {
        constexpr std::size_t line = 64;
        std::size_t room = bytes + line;
        Memory block(std::calloc(room, 1), std::free); // NOLINT(cppcoreguidelines-no-malloc)
        void* start = block.get();
        if (start == nullptr) throw std::bad_alloc();
        return {block, std::align(line, bytes, start, room)};
    }

    OwnedStore allocate_texture(const Box& box, std::size_t value_bytes) override {
        const Memory memory = allocate(static_cast<std::size_t>(box.count()) * value_bytes);
        return {{.array = packed_array(memory.get(), box, value_bytes)}, memory};
    }

    void copy(void* to, const void* from, std::size_t bytes) override {
        if (bytes > 0) std::memcpy(to, from, bytes);
    }

    int slots(const Box& box) const override {
        const Cell parts = parts_of(box);
        return parts.x * parts.y * parts.z;
    }

    void launch(const Kernel& kernel, const void* arguments, const Box& box) override {
        const Cell parts = parts_of(box);
        const int count = slots(box);
        if (count == 1) return kernel.cpu(arguments, box, 0);
#pragma omp parallel for schedule(static) num_threads(threads_) default(none)                                          \
    shared(kernel, arguments, box, parts, count)
        for (int slot = 0; slot < count; ++slot) kernel.cpu(arguments, part_of(box, parts, slot), slot);
    }

    std::unique_ptr<Program> compile(const Code& code) override { return cpu::compile(code); }

private:
    int threads_;
};

} // namespace

std::unique_ptr<Device> open_cpu(int threads) { return std::make_unique<Cpu>(threads); }

// A batch job or a container may have less than the machine.
std::size_t host_memory() {
    const auto physical =
        static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    std::size_t allowed = 0;
    return std::ifstream("/sys/fs/cgroup/memory.max") >> allowed ? std::min(physical, allowed) : physical;
}

} // namespace sim
