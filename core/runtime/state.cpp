#include "core/runtime/state.hpp"

#include <fmt/format.h>

#include <cmath>

namespace sim {

State::State(const RunPlan& plan, Subdomain& subdomain)
    : plan_(plan), subdomain_(subdomain), value_bytes_(plan.model.value_bytes()),
      is_textured_(plan.settings.strategy == StrategyChoice::texture), sheets_{new_sheet()} {}

State::Sheet State::new_sheet() const {
    const auto allocate = [&] {
        if (!is_textured_) return subdomain_.allocate(value_bytes_);
        try {
            return subdomain_.device.allocate_texture(subdomain_.padded(), value_bytes_);
        } catch (const std::length_error& error) {
            plan_.settings.strategy_origin.reject(fmt::format("\"texture\" cannot hold this grid: {}", error.what()));
        }
    };
    Sheet sheet;
    for (std::size_t copy = 0; copy < sheet.copies.size(); ++copy) {
        std::vector<Store> table;
        for (std::size_t s = 0; s < plan_.model.species.size(); ++s) {
            sheet.copies[copy].push_back(copy == 1 && !plan_.model.species[s].mobile ? sheet.copies[0][s] : allocate());
            table.push_back(sheet.copies[copy].back().store);
        }
        sheet.tables[copy] = subdomain_.keep(table);
    }
    return sheet;
}

std::size_t State::add_sheet() {
    for (const std::vector<OwnedStore>& copy : sheets_.emplace_back(new_sheet()).copies)
        for (int s = 0; s < species(); ++s) subdomain_.operations.copy(present(s), copy[s].store, subdomain_.padded());
    return sheets_.size() - 1;
}

std::size_t State::bytes(const Model& model, const Layout& layout) {
    const auto arrays = std::ssize(model.species) + std::ranges::count_if(model.species, &Species::mobile);
    return static_cast<std::size_t>(arrays) * layout.bytes(layout.full_shape(), model.value_bytes());
}

void State::clear() {
    for (const std::vector<OwnedStore>& copy : sheet().copies)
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
