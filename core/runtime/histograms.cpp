#include "core/runtime/histograms.hpp"

namespace sim {

constexpr std::size_t doubles_in_a_cell = 5;

Histograms::Histograms(Subdomain& subdomain) : subdomain_(subdomain) {
    std::vector<Array> table;
    for (int n = 0; n < Histogram::bin_count; ++n)
        table.push_back(bins.emplace_back(subdomain.allocate(sizeof(float))).store.array);
    const auto one_more = [&] { return doubles.emplace_back(subdomain.allocate(sizeof(double))).store.array; };
    arrays_ = {subdomain.keep(table), one_more(), one_more(), one_more(), {one_more(), one_more()}};
}

std::size_t Histograms::bytes(const Layout& layout) {
    return Histogram::bin_count * layout.bytes(layout.full_shape(), sizeof(float)) +
           doubles_in_a_cell * layout.bytes(layout.full_shape(), sizeof(double));
}

void Histograms::clear() const {
    const Box own = subdomain_.layout.domain.box();
    const Operations on_floats(subdomain_.device, false);
    for (const OwnedStore& each : bins) on_floats.set(each.store, own, 0);
    for (const OwnedStore& each : doubles) subdomain_.operations_on_doubles.set(each.store, own, 0);
    subdomain_.operations_on_doubles.set({.array = arrays_.least}, own, infinity);
    subdomain_.operations_on_doubles.set({.array = arrays_.most}, own, -infinity);
}

} // namespace sim
