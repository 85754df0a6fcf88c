#include "core/base/boxes.hpp"

#include <algorithm>

namespace sim {

Index cells_in(const Boxes& boxes) {
    Index count = 0;
    for (const Box& box : boxes) count += box.count();
    return count;
}

Boxes merged(const Boxes& boxes, int gap) {
    Boxes apart;
    for (Box box : boxes) {
        if (box.count() == 0) continue;
        const auto is_near = [&](const Box& other) { return other.within(box.grown({gap, gap, gap})).count() > 0; };
        for (auto near = apart.end(); (near = std::ranges::find_if(apart, is_near)) != apart.end(); apart.erase(near))
            box = box.hull_with(*near);
        apart.push_back(box);
    }
    return apart;
}

Boxes parts_within(const Boxes& boxes, const Box& within) {
    Boxes parts;
    for (const Box& box : boxes)
        if (const Box part = box.within(within); part.count() > 0) parts.push_back(part);
    return parts;
}

Boxes parts_outside(Boxes boxes, const Boxes& holes) {
    for (const Box& hole : holes) {
        Boxes left;
        for (Box box : boxes) {
            const Box cut = box.within(hole);
            if (cut.count() == 0) left.push_back(box);
            for (int axis = 2; cut.count() > 0 && axis >= 0; --axis) {
                left.push_back(box.with(axis, box.begin[axis], cut.begin[axis]));
                left.push_back(box.with(axis, cut.end[axis], box.end[axis]));
                box = box.with(axis, cut.begin[axis], cut.end[axis]);
            }
        }
        std::erase_if(left, [](const Box& box) { return box.count() == 0; });
        boxes = std::move(left);
    }
    return boxes;
}

} // namespace sim
