// Points at a host program's own array of floats or doubles, in host or GPU memory. It owns nothing.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

namespace sim {

/// The values along each axis of the grid, in the grid's order. The first runs fastest in memory.
struct Shape {
    std::size_t x = 1, y = 1, z = 1;

    std::size_t count() const { return x * y * z; }
    bool operator==(const Shape& other) const { return x == other.x && y == other.y && z == other.z; }
    bool operator!=(const Shape& other) const { return !(*this == other); }
};

template <class Void> struct BasicView {
    Void* data = nullptr;
    bool doubles = true;
    Shape shape;                                ///< or the number of all values, where they are packed
    std::size_t row_pitch = 0, layer_pitch = 0; ///< bytes from one to the next; 0 where there is no padding

    BasicView() = default;

    template <class Real>
    BasicView(Real* values, Shape of, std::size_t row_bytes = 0, std::size_t layer_bytes = 0)
        : data(values), doubles(sizeof(Real) == sizeof(double)), shape(of), row_pitch(row_bytes),
          layer_pitch(layer_bytes) {
        static_assert(std::is_same_v<const Real, const float> || std::is_same_v<const Real, const double>,
                      "sim exchanges arrays of float or double");
    }

    /// Of a std::vector, a std::span, a sim::DeviceArray or the like.
    template <class Values, class = decltype(std::declval<Values&>().data() + std::declval<Values&>().size())>
    BasicView(Values&& values) // NOLINT(bugprone-forwarding-reference-overload): a view has no data()
        : BasicView(values.data(), {values.size()}) {}
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

} // namespace sim
