// Copies from CUDA's memory into a texture, without the host.
#pragma once

#include "gl.hpp"

#include <memory>
#include <span>

namespace sim::graphics {

class Interop {
public:
    struct Transfer {
        const void* from; ///< packed floats
        const Interop* to;
    };

    /// Tries it on the current context. It fails under software renderers, in WSL, and where another GPU draws.
    static bool works();

    /// The texture must outlive this.
    explicit Interop(const gl::Texture& texture);
    /// All of a frame's at once, since each handover between CUDA and OpenGL waits for a turn on the GPU.
    static void copy(std::span<const Transfer> transfers);

private:
    gl::Size size_;
    std::shared_ptr<void> resource_;
};

} // namespace sim::graphics
