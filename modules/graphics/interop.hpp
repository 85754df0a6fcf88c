// Copies from CUDA's memory into a texture, without the host.
//
// Each handover between CUDA and OpenGL waits for a turn on the GPU, and takes that from the run. So textures change
// hands many at a time.
#pragma once

#include "gl.hpp"

#include <span>

namespace sim::graphics {

class Interop {
public:
    /// Tries it on the current context. It fails under software renderers, in WSL, and where another GPU draws.
    static bool works();

    /// The texture must outlive this.
    explicit Interop(const gl::Texture& texture);
    ~Interop();
    Interop(const Interop&) = delete;
    Interop& operator=(const Interop&) = delete;

    /// While CUDA has it, from packed floats, which must stay until `give_to_opengl`.
    void copy(const void* from);
    static void give_to_opengl(std::span<Interop* const> all) { hand_over(all, false); }
    static void give_to_cuda(std::span<Interop* const> all) { hand_over(all, true); }

private:
    static void hand_over(std::span<Interop* const> all, bool to_cuda);

    gl::Size size_;
    void* resource_ = nullptr;
    bool is_with_cuda_ = false;
};

} // namespace sim::graphics
