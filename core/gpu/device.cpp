#include "core/gpu/device.hpp"

#include "core/gpu/compiler.hpp"
#include "core/gpu/sizes.hpp"
#include "textures/check.hpp"
#include "textures/texture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace sim {

using textures::check;

namespace {

constexpr int oldest_architecture = 75;

struct Launch {
    gpu::Extent blocks, threads;
};

/// Blocks are 64 cells wide where the box has rows enough, and stride over a box that would need too many.
Launch launch_over(const Box& box) {
    const auto size = [&](int axis) { return static_cast<unsigned>(box.size(axis)); };
    const unsigned rows = std::min(std::bit_ceil(size(1)), gpu::block_size / std::min(std::bit_ceil(size(0)), 64U));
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

    Kernel kernel(const char* name) const override {
        cudaKernel_t found = nullptr;
        check(cudaLibraryGetKernel(&found, library_, name), "find a compiled kernel");
        return {.gpu = found};
    }

private:
    std::string cubin_;
    cudaLibrary_t library_ = nullptr;
};

class Gpu : public Device {
public:
    explicit Gpu(const cudaDeviceProp& properties)
        : name_(properties.name), architecture_(10 * properties.major + properties.minor) {}

    bool is_gpu() const override { return true; }
    std::string name() const override { return name_; }

    std::size_t available_memory() const override {
        std::size_t free = 0, total = 0;
        check(cudaMemGetInfo(&free, &total), "report its memory");
        return free;
    }

    Memory allocate(std::size_t bytes) override {
        void* block = nullptr;
        check(cudaMalloc(&block, std::max<std::size_t>(bytes, 1)), "allocate memory");
        Memory memory(block, cudaFree);
        check(cudaMemset(block, 0, bytes), "clear memory");
        return memory;
    }

    OwnedStore allocate_texture(const Box& box, std::size_t value_bytes) override {
        const auto texture = std::make_shared<textures::Texture>(
            textures::Texture::Extent{box.size(0), box.size(1), box.size(2)}, value_bytes);
        return {{.handles = texture->handles(), .first = box.begin}, texture};
    }

    void copy(void* to, const void* from, std::size_t bytes) override {
        check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copy memory");
    }

    int slots(const Box& box) const override {
        const gpu::Extent blocks = launch_over(box).blocks;
        return static_cast<int>(blocks.x * blocks.y * blocks.z);
    }

    void launch(const Kernel& kernel, const void* arguments, const Box& box) override {
        const auto [blocks, threads] = launch_over(box);
        gpu::launch(kernel.gpu, blocks, threads, arguments, &box);
    }

    std::unique_ptr<Program> compile(const Code& code) override {
        return std::make_unique<Library>(gpu::build(code, architecture_));
    }

private:
    std::string name_;
    int architecture_;
};

} // namespace

void gpu::launch(const void* kernel, Extent blocks, Extent threads, const void* first_argument,
                 const void* second_argument) {
    const void* arguments[] = {first_argument, second_argument};
    check(cudaLaunchKernel(kernel, {blocks.x, blocks.y, blocks.z}, {threads.x, threads.y, threads.z},
                           const_cast<void**>(arguments), 0, nullptr), // NOLINT(cppcoreguidelines-pro-type-const-cast)
          "launch a kernel");
    check(cudaStreamSynchronize(nullptr), "finish a kernel");
}

int gpu::multiprocessors() {
    int count = 0;
    check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0), "count its multiprocessors");
    return count;
}

std::unique_ptr<Device> open_gpu(std::string& why_not) {
    cudaDeviceProp properties{};
    cudaError_t status = cudaSetDevice(0);
    if (status == cudaSuccess) status = cudaGetDeviceProperties(&properties, 0);
    if (status == cudaErrorInsufficientDriver)
        why_not = fmt::format("there is no NVIDIA driver for CUDA {}", CUDART_VERSION / 1000);
    else if (status != cudaSuccess)
        why_not = cudaGetErrorString(status);
    else if (10 * properties.major + properties.minor < oldest_architecture)
        why_not = fmt::format("the {} has a compute capability below 7.5", properties.name);
    else
        return std::make_unique<Gpu>(properties);
    return nullptr;
}

std::size_t gpu_memory() {
    std::string why_not;
    const std::unique_ptr<Device> gpu = open_gpu(why_not);
    return gpu ? gpu->available_memory() : 0;
}

} // namespace sim
