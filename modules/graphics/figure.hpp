// The picture itself, which is the same in the window and off the screen.
#pragma once

#include "chart.hpp"
#include "field_image.hpp"
#include "tiles.hpp"

#include <span>

namespace sim::graphics {

class Figure {
public:
    /// Where `has_gpu`, it tries whether values can go from there straight to OpenGL.
    Figure(const Scene& scene, const Gui& gui, bool has_gpu);

    Look look;

    bool uses_interop() const { return uses_interop_; }
    void show_all();
    /// Lays the tiles out, and gives what they need.
    Wish arrange(Rect area);
    /// Less the room that the tiles would leave empty.
    gl::Size size_within(ImVec2 most);
    std::span<const Tile> tiles() const { return tiles_; }
    /// Of a quantity that is in the picture.
    Scale scale_of(int quantity, const Picture& picture) const;

    /// Between the frame's beginning and its end. It leaves another framebuffer bound. A picture that is not `new` must
    /// be the one of the last call.
    void draw(const Picture& picture, bool is_new);

private:
    void draw_heading(const Picture& picture, float arrow_length) const;
    void draw_caption(const Tile& tile) const;
    void draw_line(const Tile& tile, const Plane& plane, const Scale& scale) const;
    void draw_history(const Tile& tile, const Curve& history, double now) const;

    const Scene& scene_;
    const Gui& gui_;
    bool uses_interop_;
    gl::Shader shader_{FieldImage::shader_text};
    Rect area_{};
    std::vector<Tile> tiles_;
    Wish wish_;
    double speed_ = 0; ///< of the legend's arrow. It only grows while the tiles stay, so that a tide is seen to slacken
    std::vector<FieldImage> images_; ///< by the picture's planes
};

} // namespace sim::graphics
