// The processor that a run uses: its memory, its launches and its compiler.
#pragma once

#include "core/base/arrays.hpp"

#include <sim/module/registry.hpp>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace sim {

/// Memory on a device. It is freed with the last copy.
using Memory = std::shared_ptr<void>;

/// A store and what owns its values.
struct OwnedStore {
    Store store{};
    Memory memory;
};

/// A translation unit to compile at run time.
struct Code {
    std::string text;
    std::string_view reaction_module;     ///< what `#include "reaction_module.hpp"` reads
    std::vector<std::string_view> linked; ///< LTO IR
    /// If it is set, a GPU's functions are turned into machine code side by side, with at most so many registers each.
    /// That is quicker, but makes calls dearer, so it suits code whose calls are rare.
    int registers_of_parts = 0;
    /// Its loops choose between values many times. GCC's removal of partial redundancies would turn those choices into
    /// branches, and then not vectorise the loops.
    bool has_many_choices = false;
};

/// Compiled code, which stays loaded while this lives.
class Program {
public:
    virtual ~Program() = default;
    /// A GPU's code may give `Kernel::shared_bytes` in a variable, whose name is the kernel's followed by
    /// `_shared_bytes`.
    virtual Kernel kernel(const char* name) const = 0;
};

class Device {
public:
    /// Upper bounds on the number of slots in a launch (see `slots`), and on the size of a slot's partial result.
    static constexpr int most_slots = 8192;
    static constexpr std::size_t slot_bytes = 64;
    /// A reduction with more partial results than this merges them on the device before downloading them.
    static constexpr int few_slots = 128;
    /// As how many cells of a row one cell of a `CellList` counts, so that a CPU's threads share even a short list.
    static constexpr int cost_of_a_listed_cell = 16;

    virtual ~Device() = default;

    virtual bool is_gpu() const = 0;
    virtual std::string name() const = 0;
    /// Returns how many threads the device can run at once.
    virtual int threads() const = 0;
    /// Returns how many cores or multiprocessors it has.
    virtual int processors() const { return threads(); }
    /// Returns how many blocks of a kernel a GPU can run at once.
    virtual int resident_blocks(const Kernel& /*kernel*/, int /*threads_in_a_block*/) const { return 0; }
    virtual std::size_t available_memory() const = 0;
    /// Returns the memory reserved for the threads' local variables. It stays reserved after a run, and the next run
    /// reuses it.
    virtual std::size_t thread_memory() const { return 0; }

    /// A thread must call this before it uses a device that another thread has opened.
    virtual void enter() const {}

    /// Returns memory that is filled with zeros.
    virtual Memory allocate(std::size_t bytes) = 0;
    /// Allocates a texture over a box of cells. On the CPU this is ordinary memory.
    virtual OwnedStore allocate_texture(const Box& box, std::size_t value_bytes) = 0;
    /// Allocates host memory that kernels can read and write. For a GPU it is pinned.
    virtual Memory allocate_pinned(std::size_t bytes) { return allocate(bytes); }
    /// Both copies are ordered after the work queued so far, and have finished with the host's memory on return.
    virtual void upload_to(void* to, const void* from, std::size_t bytes) = 0;
    virtual void download_to(void* to, const void* from, std::size_t bytes) = 0;

    /// Returns into how many parts (slots) a launch divides a box. The division depends only on the box, so sums are
    /// reproducible bit for bit.
    virtual int slots(const Box& box, int cells_in_a_call) const = 0;
    /// Returns the most slots of a launch over any part of a box, cell by cell.
    virtual int slots_within(const Box& /*box*/) const { return most_slots; }
    /// Launches a kernel after all earlier ones. Unless `queues` is set, it waits for the kernel to finish.
    virtual void launch(const Kernel& kernel, const void* arguments, const Box& box) = 0;
    bool queues = false;
    /// Calls `launches` with the device's stream, for code that launches its own kernels.
    virtual void launch_own(const Runtime& /*runtime*/, const std::function<void(void* stream)>& launches) {
        launches(nullptr);
    }
    /// Returns a function with which any thread can wait for the work queued so far.
    virtual std::function<void()> fence() {
        return [] {};
    }
    /// Starts an asynchronous copy into memory from `allocate_pinned`. The copy follows the work queued so far and
    /// overlaps later work. Returns a function that waits for it.
    virtual std::function<void()> send(void* to, const void* from, std::size_t bytes) {
        download_to(to, from, bytes);
        return fence();
    }
    /// Returns a function that replays some launches. A GPU captures them as a CUDA graph, and does not run them until
    /// the function is called.
    virtual std::function<void()> record(const std::function<void()>& launches) { return launches; }

    /// Measures the bytes read and written per second by a copy that is too large for the caches.
    virtual double copy_bandwidth() = 0;
    virtual std::shared_ptr<Program> compile(const Code& code) = 0;

    template <class Value> Memory upload(const std::vector<Value>& values) {
        Memory memory = allocate(values.size() * sizeof(Value));
        upload_to(memory.get(), values.data(), values.size() * sizeof(Value));
        return memory;
    }

    template <class Value> std::vector<Value> download(const void* from, std::size_t count) {
        std::vector<Value> values(count);
        download_to(values.data(), from, count * sizeof(Value));
        return values;
    }

    /// Returns a buffer for the partial results of a reduction, one for each slot.
    void* partial_results() {
        if (!partial_results_) partial_results_ = allocate((most_slots + few_slots) * slot_bytes);
        return partial_results_.get();
    }

private:
    Memory partial_results_;
};

/// A view of densely packed values over a box, with x running fastest.
inline Array packed_array(void* values, const Box& box, std::size_t value_bytes) {
    const Index row = box.size(0), layer = row * box.size(1);
    const Index first = box.begin.x + box.begin.y * row + box.begin.z * layer;
    return {static_cast<char*>(values) - first * static_cast<Index>(value_bytes),
            {1, box.size(0), static_cast<int>(layer)}};
}

/// `threads` is 0 for all cores.
std::unique_ptr<Device> open_cpu(int threads);
std::size_t host_memory();

/// Opens a GPU, or returns null and gives the reason in `why_not`. Processes that pass their rank on the machine as
/// `turn` are assigned its GPUs round-robin. By default the thread's current GPU is opened.
std::unique_ptr<Device> open_gpu(std::string& why_not, int turn = -1);
/// Returns 0 if there is no GPU.
std::size_t gpu_memory();
/// Copies rows of bytes if the source or the destination is in GPU memory. Otherwise it does nothing and returns false.
bool copy_through_gpu(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t row_bytes,
                      std::size_t rows);

} // namespace sim
