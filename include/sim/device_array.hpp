// Memory on the GPU, for files that a plain C++ compiler builds.
#pragma once

#include <sim/error.hpp>

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace sim {

/// Whether there is one that this build of sim can use.
bool has_gpu();

namespace detail {
std::shared_ptr<void> allocate(std::size_t count, std::size_t value_bytes);
void copy(void* to, const void* from, std::size_t bytes);
} // namespace detail

/// Where there is no GPU it lies in the host's memory, as a run under `device = "auto"` does. Copies wait for the
/// work on CUDA's default stream, and are done when they return.
template <class Value> class DeviceArray {
    static_assert(std::is_trivially_copyable_v<Value>);

public:
    DeviceArray() = default;
    /// Filled with zeros.
    explicit DeviceArray(std::size_t count) : memory_(detail::allocate(count, sizeof(Value))), size_(count) {}
    explicit DeviceArray(const std::vector<Value>& values) : DeviceArray(values.size()) { upload(values); }
    DeviceArray(DeviceArray&& other) noexcept
        : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}
    DeviceArray& operator=(DeviceArray&& other) noexcept {
        memory_.swap(other.memory_);
        std::swap(size_, other.size_);
        return *this;
    }

    Value* data() { return static_cast<Value*>(memory_.get()); }
    const Value* data() const { return static_cast<const Value*>(memory_.get()); }
    std::size_t size() const { return size_; }
    bool on_gpu() const { return has_gpu(); }

    void upload(const std::vector<Value>& values) {
        if (values.size() != size_) throw InputError("error: a DeviceArray takes as many values as it has");
        detail::copy(data(), values.data(), size_ * sizeof(Value));
    }

    std::vector<Value> download() const {
        std::vector<Value> values(size_);
        detail::copy(values.data(), data(), size_ * sizeof(Value));
        return values;
    }

private:
    std::shared_ptr<void> memory_;
    std::size_t size_ = 0;
};

} // namespace sim
