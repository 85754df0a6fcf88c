#include "core/runtime/land.hpp"

#include "core/cpu/cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>

namespace sim {

Land::Land(Workspace& workspace)
    : grid_(workspace.equations.model.grid), box_(workspace.layout.domain.box()),
      fluid_(workspace.equations.model.like_fluid) {
    const Model& model = workspace.equations.model;
    if (model.mask) apply_mask(workspace);
    fluid_cells_ = fluid_cells(box_);
    if (fluid_cells_ == 0) (model.mask ? model.mask.origin : model.grid_origin).reject("leaves no fluid cell");
    if (!fluid_.empty()) workspace.pass.inputs.mask = workspace.keep(fluid_);
}

void Land::apply_mask(Workspace& workspace) {
    const Model& model = workspace.equations.model;
    fluid_.resize(static_cast<std::size_t>(box_.count()), 1);
    workspace.each_value(workspace.equations.mask, box_, [&](Cell at, double value) {
        if (std::isnan(value) && is_fluid(at))
            model.mask.origin.reject(fmt::format("is not a number at {}", grid_.describe(grid_.centre(at))));
        if (value == 0) fluid_[static_cast<std::size_t>(box_.rank(at))] = 0;
    });
}

void Land::check_medium(Workspace& workspace) const {
    for (const MediumCheck& check : workspace.equations.checks) {
        const bool everywhere = check.shape == 0 || fluid_.empty();
        workspace.each_value(
            check.recipe, everywhere ? representative(box_, check.shape) : box_, [&](Cell at, double value) {
                if (((check.may_be_zero ? value >= 0 : value > 0) && value <= check.most && std::isfinite(value)) ||
                    !(everywhere || is_fluid(at)))
                    return;
                check.origin.reject(
                    fmt::format("must be {}{}, and is {:g}{}", check.may_be_zero ? "zero or more" : "more than zero",
                                check.most < infinity ? fmt::format(" and at most {}", check.most) : "", value,
                                check.shape == 0 ? "" : " at " + grid_.describe(grid_.centre(at))),
                    value <= 0 && check.shape != 0 ? "leave such cells out with grid.mask" : "");
            });
    }
}

Index Land::fluid_cells(const Box& box) const {
    if (fluid_.empty()) return box.count();
    Index count = 0;
    cpu::each_cell({box.begin, box.end.with(0, box.begin.x + 1)}, [&](Cell first) {
        const auto row = fluid_.begin() + box_.rank(first);
        count += std::accumulate(row, row + box.size(0), 0);
    });
    return count;
}

Cell Land::nearest_fluid(const Point& point) const {
    constexpr double radian = std::numbers::pi / 180;
    std::array<std::vector<double>, 3> squared{{{0}, {0}, {0}}};
    for (int number = 0; number < grid_.dimensions(); ++number) {
        const Axis& axis = grid_.axis(number);
        const double metres =
            axis.in_degrees ? earth_radius * radian * (axis.is_longitude() ? std::cos(radian * point[1]) : 1) : 1;
        squared[number].clear();
        for (int cell = 0; cell < axis.cells(); ++cell)
            squared[number].push_back(std::pow(metres * (axis.centre(cell) - axis.in_own_terms(point[number])), 2));
    }
    Cell nearest{};
    double least = infinity;
    cpu::each_cell(box_, [&](Cell at) {
        const double distance = squared[0][at.x] + squared[1][at.y] + squared[2][at.z];
        if (distance >= least || !is_fluid(at)) return;
        least = distance;
        nearest = at;
    });
    return nearest;
}

Cell Land::cell_at(const Location& location) const {
    const auto refuse = [&](std::string_view where) {
        location.origin.reject(fmt::format("lies {}", where),
                               fmt::format("the nearest fluid cell is at {}",
                                           grid_.describe(grid_.centre(nearest_fluid(location.point)))));
    };
    Cell cell{};
    for (int number = 0; number < grid_.dimensions(); ++number) {
        const Axis& axis = grid_.axis(number);
        const std::optional<int> index = axis.cell_holding(location.point[number]);
        if (!index)
            refuse(fmt::format("outside the grid, whose {} runs from {:.7g} to {:.7g}", axis.name(),
                               axis.position.front(), axis.position.back()));
        cell = cell.with(number, index.value_or(0));
    }
    if (!is_fluid(cell)) refuse("on land");
    return cell;
}

} // namespace sim
