#pragma once

#include "core/device/device.hpp"

namespace sim::gpu {

struct Extent {
    unsigned x = 1, y = 1, z = 1;
};

/// A CUDA device. All its work runs in order on one stream, except for the copies of `send`, which have their own.
class Gpu : public Device {
public:
    /// Opens the thread's current device, which `open_gpu` has already checked.
    Gpu();

    bool is_gpu() const override { return true; }
    std::string name() const override { return name_; }
    int threads() const override { return threads_; }
    int processors() const override { return multiprocessors_; }
    int resident_blocks(const Kernel& kernel, int threads_in_a_block) const override;
    std::size_t available_memory() const override;
    std::size_t thread_memory() const override;
    void enter() const override;
    Memory allocate(std::size_t bytes) override;
    Memory allocate_pinned(std::size_t bytes) override;
    OwnedStore allocate_texture(const Box& box, std::size_t value_bytes) override;
    void upload_to(void* to, const void* from, std::size_t bytes) override;
    void download_to(void* to, const void* from, std::size_t bytes) override;
    int slots(const Box& box, int cells_in_a_call) const override;
    void launch(const Kernel& kernel, const void* arguments, const Box& box) override;
    void launch_own(const Runtime& runtime, const std::function<void(void* stream)>& launches) override;
    std::function<void()> fence() override;
    std::function<void()> send(void* to, const void* from, std::size_t bytes) override;
    std::function<void()> record(const std::function<void()>& launches) override;
    std::shared_ptr<Program> compile(const Code& code) override;
    double copy_bandwidth() override;

    void launch_blocks(const Kernel& kernel, Extent blocks, Extent threads, const void* first_argument,
                       const void* second_argument = nullptr);
    /// Makes all the given devices queue their work on one stream from now on.
    static void share_stream(std::span<Gpu* const> gpus);

private:
    std::string name_;
    int number_ = 0, architecture_, multiprocessors_, threads_;
    std::shared_ptr<void> stream_, sending_;
};

} // namespace sim::gpu
