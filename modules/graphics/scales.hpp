// Ranges, ticks and numbers as people read them.
#pragma once

#include <sim/module/scene.hpp>

namespace sim::graphics {

struct Tick {
    double value;
    std::string text;
};

struct Scale {
    Range range{0, 1};
    bool logarithmic = false;

    /// Round ends around some values. A logarithmic one spans four decades at most.
    static Scale around(Range values, bool logarithmic);

    /// From 0 to 1 within the range.
    double share(double value) const;
    /// About so many at most.
    std::vector<Tick> ticks(int count) const;
};

/// A scale that is labelled in a larger unit, or in degrees.
struct Ruler {
    Scale scale;
    std::string label;
    double unit = 1;
    const char* hemispheres = nullptr; ///< "EW" or "NS"

    static Ruler along(const Axis& axis, Range window);
    static Ruler of_time(const Scene& scene, Range window);

    std::vector<Tick> ticks(int count) const;
};

struct TimeUnit {
    double seconds;
    const char* name;
};
/// The one in which a time reads best.
TimeUnit unit_for(double seconds);

/// The least of 1, 2 and 5 times a power of ten that is not below it.
double round_up(double value);

/// "0.25", "3.1×10⁷".
std::string number_text(double value, int digits = 4);
/// "kg/m²" for "kg/m2".
std::string units_text(const std::string& units);
/// "oil (kg/m²)"
std::string label_of(const Quantity& quantity);
/// "2.5 h"
std::string duration_text(double seconds);
/// "2025-06-01 13:20 UTC", or "t = 2.5 h".
std::string time_text(const Scene& scene, double time);
/// "x = 2.5 km"
std::string coordinate_text(const Axis& axis, double value);
/// The same for the place of a slice, such as "depth = 20 m".
std::string slice_text(const Scene& scene, int axis, Level level, double value);

} // namespace sim::graphics
