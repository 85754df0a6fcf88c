// Copies from CUDA's memory into a texture, without the host.
#pragma once

#include "gl.hpp"

#include <memory>

namespace sim::graphics {

class Interop {
public:
    /// Tries it on the current context. It fails under software renderers, in WSL, and where another GPU draws.
    static bool works();

    /// The texture must outlive this.
    explicit Interop(const gl::Texture& texture);
    /// Packed floats, which may be reused when this returns.
    void copy_from(const void* values) const;

private:
    gl::Size size_;
    std::shared_ptr<void> resource_, stream_;
};

} // namespace sim::graphics
