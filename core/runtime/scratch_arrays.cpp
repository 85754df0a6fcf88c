#include "core/runtime/scratch_arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sim {
namespace {

/// Returns the largest needs among the kernel modules that the run uses.
Needs needs_of(const Discretisation& equations) {
    Needs all{false, 0, 0};
    for (const Method* method : equations.kernel_modules()) {
        const Needs& own = method->module->needs;
        all = {all.texture || own.texture, std::max(all.scratch, own.scratch), std::max(all.arrays, own.arrays)};
    }
    return all;
}

int array_count(const Discretisation& equations) {
    return needs_of(equations).arrays + (equations.has_cross_terms ? equations.model.grid.dimensions() + 2 : 0) +
           static_cast<int>(equations.held_species().size());
}

} // namespace

ScratchArrays::ScratchArrays(const Discretisation& equations, Subdomain& subdomain)
    : subdomain_(subdomain), first_for_cross_terms_(needs_of(equations).arrays) {
    const std::size_t value_bytes = equations.model.value_bytes();
    const Box own = subdomain.layout.domain.box();
    raw_ = subdomain.device.allocate(needs_of(equations).scratch * static_cast<std::size_t>(own.count()));
    for (const Method* method : equations.kernel_modules()) {
        try {
            if (method->module->needs.texture) texture_ = subdomain.device.allocate_texture(own, value_bytes);
        } catch (const std::length_error& error) {
            method->origin.reject(fmt::format("\"{}\" cannot hold this grid: {}", method->module->name, error.what()));
        }
    }
    std::vector<Store> table;
    for (int n = 0; n < array_count(equations); ++n) {
        table.push_back(arrays_.emplace_back(subdomain.allocate(value_bytes)).store);
        subdomain.operations.set(table.back(), subdomain.padded(), std::nan(""));
    }
    table_ = subdomain.keep(table);
}

std::size_t ScratchArrays::bytes(const Discretisation& equations, const Layout& layout) {
    const Needs needs = needs_of(equations);
    const auto arrays = static_cast<std::size_t>(array_count(equations)) + (needs.texture ? 1 : 0);
    return arrays * layout.bytes(layout.full_shape(), equations.model.value_bytes()) +
           needs.scratch * static_cast<std::size_t>(layout.domain.box().count());
}

void ScratchArrays::fill_halos(int first, int count) const {
    subdomain_.fill_halos(table_ + first, count, {1, 1, 1}, subdomain_.layout.full_shape());
}

} // namespace sim
