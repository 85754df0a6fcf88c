#include "core/device/gpu/device.hpp"

#include "core/base/stopwatch.hpp"
#include "core/device/gpu/compiler.hpp"
#include "core/kernels/gpu/sizes.hpp"
#include "textures/check.hpp"
#include "textures/texture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <mutex>

namespace sim {

using textures::check;

namespace {

constexpr int oldest_architecture = 75;

struct Blocks {
    gpu::Extent blocks, threads;
};

/// Chooses the blocks for a box. They are 64 cells wide if the box has enough rows. If the box would need more than
/// `most_slots` blocks, each block loops over several parts of it.
Blocks launch_over(const Box& box) {
    const auto size = [&](int axis) { return static_cast<unsigned>(box.size(axis)); };
    const unsigned rows =
        std::min(std::bit_ceil(size(1)), gpu::block_size / std::clamp(std::bit_ceil(size(0)), 8U, 64U));
    const gpu::Extent threads{gpu::block_size / rows, rows};
    unsigned left = Device::most_slots;
    const auto blocks_along = [&](int axis, unsigned cells_in_block) {
        const unsigned needed = (size(axis) + cells_in_block - 1) / cells_in_block;
        const unsigned rounds = (needed + left - 1) / left, count = (needed + rounds - 1) / rounds;
        left /= count;
        return count;
    };
    return {{blocks_along(0, threads.x), blocks_along(1, threads.y), blocks_along(2, 1)}, threads};
}

class Library : public Program {
public:
    explicit Library(std::string cubin) : cubin_(std::move(cubin)) {
        check(cudaLibraryLoadData(&library_, cubin_.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
              "load the compiled kernels");
    }
    ~Library() override { cudaLibraryUnload(library_); }
    Library(const Library&) = delete;
    Library& operator=(const Library&) = delete;

    const std::string& cubin() const { return cubin_; }

    Kernel kernel(const char* name) const override {
        cudaKernel_t found = nullptr;
        check(cudaLibraryGetKernel(&found, library_, name), "find a compiled kernel");
        cudaFuncAttributes attributes{}; // this query loads the kernel now instead of in the first step
        check(cudaFuncGetAttributes(&attributes, found), "load a compiled kernel");
        Kernel kernel{.gpu = found};
        if (const std::string size = fmt::format("{}_shared_bytes", name); cubin_.find(size) != std::string::npos) {
            void* variable = nullptr;
            check(cudaLibraryGetGlobal(&variable, nullptr, library_, size.c_str()),
                  "find a kernel's need of shared memory");
            check(cudaMemcpy(&kernel.shared_bytes, variable, sizeof(int), cudaMemcpyDeviceToHost), "copy memory");
            check(cudaFuncSetAttribute(found, cudaFuncAttributeMaxDynamicSharedMemorySize, kernel.shared_bytes),
                  "grant shared memory");
        }
        return kernel;
    }

private:
    std::string cubin_;
    cudaLibrary_t library_ = nullptr;
};

cudaStream_t stream_of(const std::shared_ptr<void>& owner) { return static_cast<cudaStream_t>(owner.get()); }

std::shared_ptr<CUstream_st> new_stream() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    return {stream, cudaStreamDestroy};
}

std::shared_ptr<CUevent_st> event_after(cudaStream_t stream) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    std::shared_ptr<CUevent_st> owner(event, cudaEventDestroy);
    check(cudaEventRecord(event, stream), "record an event");
    return owner;
}

/// The returned function selects the device first, since on another thread CUDA would otherwise initialise GPU 0.
std::function<void()> wait_for(const std::shared_ptr<CUevent_st>& event, int device) {
    return [event, device] {
        check(cudaSetDevice(device), "finish its work");
        check(cudaEventSynchronize(event.get()), "finish its work");
    };
}

} // namespace

namespace gpu {

Gpu::Gpu() {
    cudaDeviceProp properties{};
    check(cudaGetDevice(&number_), "describe itself");
    check(cudaGetDeviceProperties(&properties, number_), "describe itself");
    name_ = properties.name;
    architecture_ = 10 * properties.major + properties.minor;
    multiprocessors_ = properties.multiProcessorCount;
    threads_ = multiprocessors_ * properties.maxThreadsPerMultiProcessor;
    stream_ = new_stream();
}

std::size_t Gpu::available_memory() const {
    std::size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total), "report its memory");
    return free;
}

std::size_t Gpu::thread_memory() const {
    std::size_t bytes = 0;
    check(cudaDeviceGetLimit(&bytes, cudaLimitStackSize), "report its memory");
    return bytes;
}

void Gpu::enter() const { check(cudaSetDevice(number_), "serve another thread"); }

Memory Gpu::allocate(std::size_t bytes) {
    void* block = nullptr;
    check(cudaMalloc(&block, std::max<std::size_t>(bytes, 1)), "allocate memory");
    Memory memory(block, cudaFree);
    check(cudaMemsetAsync(block, 0, bytes, stream_of(stream_)), "clear memory");
    return memory;
}

Memory Gpu::allocate_pinned(std::size_t bytes) {
    void* block = nullptr;
    check(cudaMallocHost(&block, std::max<std::size_t>(bytes, 1)), "pin host memory");
    return {block, cudaFreeHost};
}

OwnedStore Gpu::allocate_texture(const Box& box, std::size_t value_bytes) {
    const auto texture = std::make_shared<textures::Texture>(
        textures::Texture::Extent{box.size(0), box.size(1), box.size(2)}, value_bytes);
    return {{.handles = texture->handles(), .first = box.begin}, texture};
}

// The caller may reuse `from` at once, because the driver stages pageable memory before the call returns.
void Gpu::upload_to(void* to, const void* from, std::size_t bytes) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream_of(stream_)), "copy memory");
}

void Gpu::download_to(void* to, const void* from, std::size_t bytes) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_of(stream_)), "copy memory");
    check(cudaStreamSynchronize(stream_of(stream_)), "finish its work");
}

int Gpu::slots(const Box& box, int /*cells_in_a_call*/) const {
    const Extent blocks = launch_over(box).blocks;
    return static_cast<int>(blocks.x * blocks.y * blocks.z);
}

void Gpu::launch(const Kernel& kernel, const void* arguments, const Box& box) {
    if (box.count() == 0) return;
    const auto [blocks, threads] =
        kernel.blocks > 0 ? Blocks{{static_cast<unsigned>(kernel.blocks)}, {static_cast<unsigned>(kernel.threads)}}
                          : launch_over(box);
    launch_blocks(kernel, blocks, threads, arguments, &box);
}

void Gpu::launch_blocks(const Kernel& kernel, Extent blocks, Extent threads, const void* first_argument,
                        const void* second_argument) {
    const void* constants[] = {first_argument, second_argument};
    auto** arguments = const_cast<void**>(constants); // NOLINT(cppcoreguidelines-pro-type-const-cast)
    using Launcher = cudaError_t (*)(const void*, dim3, dim3, void**, std::size_t, cudaStream_t);
    const auto own = reinterpret_cast<Launcher>(kernel.runtime.launch_kernel);
    const Launcher launcher = own != nullptr ? own : &cudaLaunchKernel;
    check(launcher(kernel.gpu, {blocks.x, blocks.y, blocks.z}, {threads.x, threads.y, threads.z}, arguments,
                   static_cast<std::size_t>(kernel.shared_bytes), stream_of(stream_)),
          "launch a kernel");
    if (!queues) check(cudaStreamSynchronize(stream_of(stream_)), "finish a kernel");
}

void Gpu::launch_own(const Runtime& runtime, const std::function<void(void* stream)>& launches) {
    launches(stream_.get());
    check(reinterpret_cast<cudaError_t (*)()>(runtime.last_error)(), "launch a module's kernel");
    if (!queues) check(cudaStreamSynchronize(stream_of(stream_)), "finish a module's kernel");
}

std::function<void()> Gpu::fence() { return wait_for(event_after(stream_of(stream_)), number_); }

std::function<void()> Gpu::send(void* to, const void* from, std::size_t bytes) {
    if (!sending_) sending_ = new_stream(); // created on demand, since streams share a few hardware queues
    check(cudaStreamWaitEvent(stream_of(sending_), event_after(stream_of(stream_)).get()), "order two streams");
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_of(sending_)), "copy memory");
    return wait_for(event_after(stream_of(sending_)), number_);
}

std::function<void()> Gpu::record(const std::function<void()>& launches) {
    cudaStream_t stream = stream_of(stream_);
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "begin a graph");
    launches();
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(stream, &graph), "record a graph");
    const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> recorded(graph, cudaGraphDestroy);
    cudaGraphExec_t instance = nullptr;
    check(cudaGraphInstantiate(&instance, graph), "prepare a graph");
    const std::shared_ptr<CUgraphExec_st> owner(instance, cudaGraphExecDestroy);
    check(cudaGraphUpload(instance, stream), "load a graph");
    return [owner, stream] { check(cudaGraphLaunch(owner.get(), stream), "launch a graph"); };
}

// Concurrent runs share one copy of identical code. Separate copies would evict one another from the instruction cache.
std::shared_ptr<Program> Gpu::compile(const Code& code) {
    static std::mutex mutex;
    static std::vector<std::weak_ptr<Library>> loaded;
    enter();
    std::string cubin = build(code, architecture_);
    const std::scoped_lock lock(mutex);
    std::erase_if(loaded, [](const std::weak_ptr<Library>& each) { return each.expired(); });
    for (const std::weak_ptr<Library>& each : loaded)
        if (std::shared_ptr<Library> library = each.lock(); library && library->cubin() == cubin) return library;
    auto library = std::make_shared<Library>(std::move(cubin));
    loaded.push_back(library);
    return library;
}

double Gpu::copy_bandwidth() {
    const std::size_t bytes = std::min(std::size_t{1} << 30U, available_memory() / 4);
    const Memory from = allocate(bytes), to = allocate(bytes);
    fence()();
    return 2 * static_cast<double>(bytes) / least_seconds(5, [&] {
               check(cudaMemcpyAsync(to.get(), from.get(), bytes, cudaMemcpyDeviceToDevice, stream_of(stream_)),
                     "copy memory");
               fence()();
           });
}

void Gpu::share_stream(std::span<Gpu* const> gpus) {
    if (std::ranges::all_of(gpus, [&](const Gpu* gpu) { return gpu->stream_ == gpus[0]->stream_; })) return;
    const std::shared_ptr<void> stream = new_stream();
    for (Gpu* gpu : gpus) {
        gpu->fence()();
        gpu->stream_ = stream;
    }
}

int Gpu::resident_blocks(const Kernel& kernel, int threads_in_a_block) const {
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.gpu, threads_in_a_block,
                                                        static_cast<std::size_t>(kernel.shared_bytes)),
          "size a launch");
    return blocks * multiprocessors_;
}

} // namespace gpu

std::unique_ptr<Device> open_gpu(std::string& why_not, int turn) {
    cudaDeviceProp properties{};
    int number = 0;
    cudaError_t status = turn < 0 ? cudaGetDevice(&number) : cudaGetDeviceCount(&number);
    if (status == cudaSuccess && turn >= 0) number = turn % number;
    if (status == cudaSuccess) status = cudaSetDevice(number); // this initialises the device
    if (status == cudaSuccess) status = cudaGetDeviceProperties(&properties, number);
    if (status == cudaErrorInsufficientDriver)
        why_not = fmt::format("there is no NVIDIA driver for CUDA {}", CUDART_VERSION / 1000);
    else if (status != cudaSuccess)
        why_not = cudaGetErrorString(status);
    else if (10 * properties.major + properties.minor < oldest_architecture)
        why_not = fmt::format("the {} has a compute capability below 7.5", properties.name);
    else
        why_not = gpu::missing_compiler();
    return why_not.empty() ? std::make_unique<gpu::Gpu>() : nullptr;
}

std::size_t gpu_memory() {
    std::string why_not;
    const std::unique_ptr<Device> gpu = open_gpu(why_not);
    return gpu ? gpu->available_memory() : 0;
}

} // namespace sim
