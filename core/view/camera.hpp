// Reduces a quantity to the planes that a picture needs, on the device that holds it.
#pragma once

#include "core/device/device.hpp"
#include "core/view/layer_heights.hpp"

#include <sim/module/scene.hpp>

#include <functional>

namespace sim {

class Camera {
public:
    /// The camera's memory outlives a device, so one camera may serve several devices in turn.
    explicit Camera(const graphics::Scene& scene) : scene_(scene) {}

    /// `subject` is asked once for each quantity, and its answer is used before the next is asked for. `heights`
    /// is asked only if the scene has layers.
    std::vector<graphics::Plane> take(Device& device, const Geometry& cells, std::span<const graphics::Pane> panes,
                                      const std::function<TypedStore(int quantity)>& subject,
                                      const std::function<LayerHeights()>& heights);

private:
    struct Film {
        Memory memory;
        std::size_t bytes;
    };

    /// Which cells fall into each value of a pane's planes.
    struct Binning {
        graphics::Plane blank;
        Cell corner;
        Memory table;
    };

    Memory unused_film(Device& device, std::size_t bytes);
    Binning columns_for(Device& device, const graphics::Pane& pane);
    Binning binning_of(Device& device, const graphics::Pane& pane);
    void expose(Device& device, const Geometry& cells, const TypedStore& subject, const LayerHeights& heights,
                const Binning& binning, graphics::Plane& plane);

    const graphics::Scene& scene_;
    std::vector<Film> films_; ///< kept, since freeing memory on a GPU waits for its work
    /// Those of the last picture. They are kept, since a GPU would stand idle while they were computed again.
    std::vector<Binning> binnings_;
};

} // namespace sim
