#pragma once

#include "textures/samplers.hpp"

#include <array>
#include <cstddef>

struct cudaArray;

namespace sim::textures {

/// Owns a CUDA array of floats or doubles, with a texture object to read it and a surface object to write it.
class Texture {
public:
    using Extent = std::array<int, 3>;

    /// Throws std::length_error where the extent is more than the GPU's textures can have.
    Texture(Extent extent, std::size_t value_bytes);
    ~Texture();
    Texture(const Texture&) = delete;
    Texture& operator=(const Texture&) = delete;

    const Handles& handles() const { return handles_; }

private:
    Texture() = default;

    cudaArray* array_ = nullptr;
    Handles handles_{};
};

} // namespace sim::textures
