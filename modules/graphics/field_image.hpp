// Turns a plane's values into colours, in OpenGL.
#pragma once

#include "colour_maps.hpp"
#include "interop.hpp"
#include "scales.hpp"

namespace sim::graphics {

class FieldImage {
public:
    static const char* const shader_text;

    void load(const Plane& plane);
    /// Of values that came from a GPU, and else null. OpenGL must be given them for `paint`.
    Interop* interop() const { return slots_.empty() ? nullptr : slots_[shown_].interop.get(); }
    /// Of the part of the loaded plane that `pane` has in view, with the bottom row first. It leaves its own
    /// framebuffer bound.
    GLuint paint(const gl::Shader& shader, const Plane& plane, const Pane& pane, const Scale& scale,
                 const ColourMap& map, std::span<const double> thresholds, bool smooth);

private:
    struct Slot {
        std::unique_ptr<gl::Texture> values;
        std::unique_ptr<Interop> interop;
    };

    std::vector<Slot> slots_; ///< used in turn, so that CUDA need take them back only once in a round
    std::size_t shown_ = 0;
    std::unique_ptr<gl::Target> colours_;
};

} // namespace sim::graphics
