// A graphics module: it shows what the core feeds it, in a window or off the screen.
#pragma once

#include <sim/error.hpp>
#include <sim/module/scene.hpp>

#include <span>

namespace sim::graphics {

struct Status {
    double time = 0;
    bool paused = false, finished = false;
    bool over = false; ///< the window must close
    double step = 0, steps_per_second = 0, cell_steps_per_second = 0;
    std::string advection, strategy; ///< as they are asked for
    std::string device;              ///< and how it works, in words
    std::vector<double> parameters;
    std::string message; ///< on the last thing that was asked
};

/// Material that is added around a place, most at its middle.
struct Dab {
    int species = 0;
    Place at{}, radius{}; ///< with a radius of 0 it takes one cell along that axis
    double concentration = 0;
    Level level = Level::z; ///< what the third coordinate is
};

/// Changes a run. Each call returns at once, and acts between two steps.
class Helm {
public:
    virtual ~Helm() = default;
    virtual void set_parameter(std::size_t number, double value) = 0;
    virtual void release(const Dab& dab) = 0;
    virtual void set_advection(const std::string& module) = 0;
    virtual void set_strategy(const std::string& strategy) = 0;
    /// Writes the present settings as a new config beside the run's own.
    virtual void save(const Look& look) = 0;
};

/// A run or a result, as a window sees it. No call waits for a step.
class Feed {
public:
    virtual ~Feed() = default;
    virtual const Scene& scene() const = 0;
    virtual Status status() = 0;
    /// The newest picture, which may still answer an earlier wish. Null before the first.
    virtual std::shared_ptr<const Picture> look_at(const Wish& wish) = 0;

    virtual void pause(bool paused) = 0;
    /// Pauses after one more step or record.
    virtual void step() = 0;
    virtual void set_speed(double speed) = 0;
    /// Of a result.
    virtual void seek(std::size_t /*record*/) {}
    /// Of a run.
    virtual Helm* helm() { return nullptr; }
};

class Window {
public:
    virtual ~Window() = default;
    /// Returns when it is closed, with the number of pictures that it has drawn.
    virtual std::size_t show(Feed& feed) = 0;
};

/// Draws a scene's look with no display. One thread at a time may use it.
class Canvas {
public:
    virtual ~Canvas() = default;
    virtual std::array<int, 2> size() const = 0;
    virtual Wish wish() const = 0;
    /// Red, green and blue, by rows from the top.
    virtual std::string pixels(const Picture& picture) = 0;
    virtual std::string png(const Picture& picture) = 0;
};

/// Its functions throw InputError. `has_gpu` says whether pictures can be on one.
struct Module {
    const char *name, *summary;
    std::span<const std::string> colormaps; ///< the default first
    std::unique_ptr<Window> (*open_window)(const Scene& scene, bool has_gpu);
    std::unique_ptr<Canvas> (*open_canvas)(const Scene& scene, bool has_gpu);
};

/// A module's file defines one of these.
struct Registration {
    explicit Registration(const Module& module);
};

} // namespace sim::graphics
