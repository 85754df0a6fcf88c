// The window's controls.
#pragma once

#include "pointer.hpp"

namespace sim::graphics {

class Panel {
public:
    static constexpr float width = 290;

    Panel(Feed& feed, Figure& figure, Brush& brush);

    bool shows_series = true;
    std::string complaint; ///< about what was typed, until the next click
    /// The species whose series are shown, or -1.
    int plotted() const;

    void draw(Rect area, const Status& status, const Picture& picture);
    /// By its name in GLFW.
    void press(int key, const Status& status);

private:
    /// Returns true once a new one has been typed in full, which lies between those allowed.
    bool number_box(const char* name, double& value, Range allowed);
    void draw_clock(const Status& status);
    void switch_scale();
    void draw_speed();
    void draw_parameters(const Status& status);
    void draw_methods(const Status& status);
    void draw_brush(const Picture& picture);
    void draw_quantities();
    void draw_colours(const Picture& picture);
    /// Of the map through a flow model's layers.
    void draw_level();
    void draw_slices();
    int record_at(double time) const;

    Feed& feed_;
    const Scene& scene_;
    Figure& figure_;
    Look& look_;
    Brush& brush_;
    bool shows_log_ = false;                                ///< for the quantity that is chosen
    int chosen_;                                            ///< the quantity that the range and the series are for
    double speed_;                                          ///< where it is limited
    std::optional<std::pair<std::size_t, double>> dragged_; ///< a parameter, and its slider's value
    std::array<std::optional<double>, 3> last_slices_;      ///< where each was before it was turned off
};

} // namespace sim::graphics
