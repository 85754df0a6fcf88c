#include "core/device/device.hpp"

#include "core/base/stopwatch.hpp"
#include "core/base/text.hpp"
#include "core/base/threads.hpp"
#include "core/device/cpu/compiler.hpp"
#include "core/device/cpu/memory_limit.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace sim {
namespace {

Index parts_wanted(Index cells) {
    constexpr Index cells_in_a_part = 4096, most_parts = 512;
    return std::clamp<Index>(cells / cells_in_a_part, 1, most_parts);
}

/// Returns into how many parts a box is divided along each axis, for the threads. A part keeps whole rows if it can,
/// and enough of them that neighbouring rows can reuse the faces between them.
Cell parts_of(const Box& box, int cells_in_a_call = 1) {
    const Cell thinnest = cells_in_a_call == 1 ? Cell{1024, 8, 4} : Cell{16, 1, 1};
    Index wanted = parts_wanted(box.count() * cells_in_a_call);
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
    explicit Cpu(int threads) : threads_(cpu::thread_count(threads)) {}

    bool is_gpu() const override { return false; }
    std::string name() const override { return counted(static_cast<std::size_t>(threads_), "thread"); }
    int threads() const override { return threads_; }
    std::size_t available_memory() const override { return host_memory(); }

    // calloc leaves large blocks untouched, so each page is placed on the NUMA node of the thread that first writes it.
    // Arrays start at different offsets in a page, or a load from one would wait for stores to another (4K aliasing).
    Memory allocate(std::size_t bytes) override {
        constexpr std::size_t line = 64, page = 4096, huge_page = std::size_t{2} << 20U;
        const std::size_t stagger = bytes < page ? 0 : 23 * line * allocations_++ % page;
        std::size_t room = bytes + stagger + page;
        Memory block(std::calloc(room, 1), std::free); // NOLINT(cppcoreguidelines-no-malloc)
        void* start = block.get();
        if (start == nullptr) throw std::bad_alloc();
        std::align(page, bytes + stagger, start, room);
        if (bytes >= huge_page) madvise(start, bytes, MADV_HUGEPAGE);
        return {block, static_cast<char*>(start) + stagger};
    }

    OwnedStore allocate_texture(const Box& box, std::size_t value_bytes) override {
        const Memory memory = allocate(static_cast<std::size_t>(box.count()) * value_bytes);
        return {{.array = packed_array(memory.get(), box, value_bytes)}, memory};
    }

    void upload_to(void* to, const void* from, std::size_t bytes) override {
        if (bytes > 0) std::memcpy(to, from, bytes);
    }

    void download_to(void* to, const void* from, std::size_t bytes) override { upload_to(to, from, bytes); }

    int slots(const Box& box, int cells_in_a_call) const override {
        const Cell parts = parts_of(box, cells_in_a_call);
        return parts.x * parts.y * parts.z;
    }

    int slots_within(const Box& box) const override { return static_cast<int>(parts_wanted(box.count())); }

    void launch(const Kernel& kernel, const void* arguments, const Box& box) override {
        if (box.count() == 0) return;
        const Cell parts = parts_of(box, kernel.cells_in_a_call);
        cpu::in_parallel(threads_, parts.x * parts.y * parts.z,
                         [&](int slot) { kernel.cpu(arguments, part_of(box, parts, slot), slot); });
    }

    double copy_bandwidth() override {
        constexpr std::size_t bytes = std::size_t{512} << 20U;
        const std::size_t part = bytes / static_cast<std::size_t>(threads_);
        const Memory from = allocate(bytes), to = allocate(bytes);
        const auto at = [&](const Memory& memory, int thread) {
            return static_cast<char*>(memory.get()) + thread * part;
        };
        cpu::in_parallel(threads_, threads_, [&](int thread) { std::memset(at(from, thread), 1, part); });
        return 2 * static_cast<double>(bytes) / least_seconds(3, [&] {
                   cpu::in_parallel(threads_, threads_,
                                    [&](int thread) { std::memcpy(at(to, thread), at(from, thread), part); });
               });
    }

    std::shared_ptr<Program> compile(const Code& code) override { return cpu::compile(code); }

private:
    int threads_;
    std::size_t allocations_ = 0;
};

} // namespace

std::unique_ptr<Device> open_cpu(int threads) { return std::make_unique<Cpu>(threads); }

// A batch job or a container may be allowed less memory than the machine has.
std::size_t host_memory() {
    const auto physical =
        static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    return std::min(physical, cpu::cgroup_memory_limit());
}

} // namespace sim
