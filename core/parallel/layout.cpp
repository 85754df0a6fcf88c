#include "core/parallel/layout.hpp"

#include "core/base/cell_loops.hpp"

#include <algorithm>

namespace sim {
namespace {

bool varies(unsigned shape, int axis) { return (shape >> axis & 1U) != 0; }

} // namespace

std::vector<Box> slabs_of(const Box& box) {
    Index room = Index{1} << 22U;
    Cell size{};
    for (int axis = 0; axis < 3; ++axis) {
        size = size.with(axis, static_cast<int>(std::clamp<Index>(room, 1, box.size(axis))));
        room /= box.size(axis);
    }
    std::vector<Box> slabs;
    cpu::each_block(box, size, [&](const Box& slab) { slabs.push_back(slab); });
    return slabs;
}

Box representative(Box box, unsigned shape) {
    for (int axis = 0; axis < 3; ++axis)
        if (!varies(shape, axis)) box = {box.begin.with(axis, 0), box.end.with(axis, 1)};
    return box;
}

Box Layout::faces(unsigned shape, int axis) const {
    Box box = interior(shape);
    if (varies(shape, axis) && !domain.wraps(axis) && box.end[axis] == domain.cells[axis])
        box.end = box.end.moved(axis, 1);
    return box;
}

Box Layout::padded(unsigned shape) const {
    Box box = interior(shape);
    for (int axis = 0; axis < 3; ++axis)
        if (varies(shape, axis)) box = {box.begin.moved(axis, -halo[axis]), box.end.moved(axis, halo[axis])};
    return box;
}

Box Layout::padded(unsigned shape, const Box& near) const {
    constexpr int further = 5; // see `Flows::near`
    return padded(shape).within(
        representative(near.grown({halo.x + further, halo.y + further, halo.z + further}), shape));
}

Box Layout::allocated(unsigned shape) const {
    constexpr int unit = 16;
    const auto round_up = [](int count) { return (count + unit - 1) / unit * unit; };
    Box box = padded(shape);
    if (varies(shape, 0)) box = {box.begin.with(0, -round_up(-box.begin.x)), box.end.with(0, round_up(box.end.x))};
    return box;
}

std::size_t Layout::bytes(unsigned shape, std::size_t value_bytes) const {
    return static_cast<std::size_t>(allocated(shape).count()) * value_bytes;
}

OwnedStore Layout::allocate(Device& device, unsigned shape, std::size_t value_bytes) const {
    const Memory memory = device.allocate(bytes(shape, value_bytes));
    Array array = packed_array(memory.get(), allocated(shape), value_bytes);
    for (int axis = 0; axis < 3; ++axis)
        if (!varies(shape, axis)) array.stride[axis] = 0;
    return {{.array = array}, memory};
}

} // namespace sim
