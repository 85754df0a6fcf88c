#include "core/runtime/state.hpp"

#include <fmt/format.h>

#include <cmath>

namespace sim {

State::State(const RunPlan& plan, Subdomain& subdomain)
    : subdomain_(subdomain), value_bytes_(plan.model.value_bytes()),
      is_textured_(plan.settings.strategy == StrategyChoice::texture) {
    const auto allocate = [&] {
        if (!is_textured_) return subdomain.allocate(value_bytes_);
        try {
            return subdomain.device.allocate_texture(subdomain.padded(), value_bytes_);
        } catch (const std::length_error& error) {
            plan.settings.strategy_origin.reject(fmt::format("\"texture\" cannot hold this grid: {}", error.what()));
        }
    };
    for (std::size_t copy = 0; copy < copies_.size(); ++copy) {
        std::vector<Store> table;
        for (std::size_t s = 0; s < plan.model.species.size(); ++s) {
            copies_[copy].push_back(copy == 1 && !plan.model.species[s].mobile ? copies_[0][s] : allocate());
            table.push_back(copies_[copy].back().store);
        }
        tables_[copy] = subdomain.keep(table);
    }
}

std::size_t State::bytes(const Model& model, const Layout& layout) {
    const auto arrays = std::ssize(model.species) + std::ranges::count_if(model.species, &Species::mobile);
    return static_cast<std::size_t>(arrays) * layout.bytes(layout.full_shape(), model.value_bytes());
}

void State::clear() {
    for (const std::vector<OwnedStore>& copy : copies_)
        for (const OwnedStore& own : copy) subdomain_.operations.set(own.store, subdomain_.padded(), std::nan(""));
}

void State::fill_halos(Cell depth) {
    subdomain_.fill_halos(present_table(), species(), depth, subdomain_.layout.full_shape());
}

void State::fill_halo(int species, Cell depth) const {
    subdomain_.fill_halos(present_table() + species, 1, depth, subdomain_.layout.full_shape());
}

void State::pack(int species, const Box& box, void* values) const {
    subdomain_.operations.copy(present(species), {.array = packed_array(values, box, value_bytes_)}, box);
}

} // namespace sim
