#pragma once

#include "core/scheme/layout.hpp"

namespace sim::cpu {

template <class Visit> void each_cell(const Box& box, Visit visit) {
    for (int z = box.begin.z; z < box.end.z; ++z)
        for (int y = box.begin.y; y < box.end.y; ++y)
            for (int x = box.begin.x; x < box.end.x; ++x) visit(Cell{x, y, z});
}

} // namespace sim::cpu
