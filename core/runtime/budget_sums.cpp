#include "core/runtime/budget_sums.hpp"

#include <algorithm>

namespace sim {

BudgetSums::BudgetSums(Subdomain& subdomain, int species)
    : subdomain_(subdomain), device_(subdomain.device), terms_(species * term_count) {
    const Box own = subdomain.layout.domain.box();
    reserve(std::max(device_.slots(own, 1), device_.slots(own.with(2, 0, 1), own.size(2)))); // by cells, and by columns
    if (!device_.is_gpu())
        reserve(device_.slots_within(own)); // its kernels add to their slots even if they book nothing
}

void BudgetSums::describe(Pass& pass) const {
    pass.budget_sums = sums();
    pass.inlet_masses = static_cast<double*>(tables_.inlets.get());
    pass.failure = static_cast<Failure*>(tables_.failure.get());
}

void BudgetSums::reserve(int slots) {
    if (slots <= slots_) return;
    slots_ = slots;
    spare_tables_ = {};
    clear();
}

void BudgetSums::clear() {
    tables_ = {device_.allocate(count() * sizeof(double)), device_.allocate(sizeof(Failure))};
    if (!package_of_inlet_.empty())
        tables_.inlets = device_.allocate(species() * package_of_inlet_.size() * sizeof(double));
}

void BudgetSums::follow_packages(std::size_t count, std::vector<int> packages) {
    if (count == 0) return;
    earlier_by_package_.resize(species() * count);
    package_of_inlet_ = std::move(packages);
    clear();
}

std::vector<double> BudgetSums::by_package() const {
    std::vector<double> sums(earlier_by_package_.size());
    if (sums.empty()) return sums;
    const std::size_t inlets = package_of_inlet_.size(), packages = sums.size() / species();
    const std::vector<double> masses =
        inlets > 0 ? device_.download<double>(tables_.inlets.get(), species() * inlets) : std::vector<double>();
    for (std::size_t n = 0; n < masses.size(); ++n)
        if (const int package = package_of_inlet_[n % inlets]; package >= 0)
            sums[n / inlets * packages + package] += masses[n];
    sums = subdomain_.communicator.sum(std::move(sums));
    std::ranges::transform(sums, earlier_by_package_, sums.begin(), std::plus());
    return sums;
}

void BudgetSums::restore_packages(std::vector<double> sums) {
    sums.resize(earlier_by_package_.size(), std::nan("")); // a checkpoint of format 2 lacks them
    earlier_by_package_ = std::move(sums);
}

void BudgetSums::book_source(int species, double mass) {
    double* sum = sums() + Index{species} * term_count + term_sources;
    const double booked = device_.download<double>(sum, 1)[0] + mass;
    device_.upload_to(sum, &booked, sizeof booked);
}

std::pair<std::vector<double>, Failure> BudgetSums::apart(const std::function<void()>& steps) {
    std::swap(tables_, spare_tables_);
    if (!tables_.sums) clear();
    const Box all{{0, 0, 0}, {static_cast<int>(count()), 1, 1}};
    subdomain_.operations_on_doubles.set({.array = packed_array(sums(), all, sizeof(double))}, all, 0);
    const Failure none{};
    device_.upload_to(tables_.failure.get(), &none, sizeof none);

    steps();
    std::pair reported{totals(), failure()};
    std::swap(tables_, spare_tables_);
    return reported;
}

std::function<void()> BudgetSums::bookmark() {
    const std::size_t inlets = species() * package_of_inlet_.size();
    return [this, own = device_.download<double>(sums(), count()),
            of_inlets = inlets > 0 ? device_.download<double>(tables_.inlets.get(), inlets) : std::vector<double>()] {
        device_.upload_to(sums(), own.data(), own.size() * sizeof(double));
        if (!of_inlets.empty())
            device_.upload_to(tables_.inlets.get(), of_inlets.data(), of_inlets.size() * sizeof(double));
        const Failure none{};
        device_.upload_to(tables_.failure.get(), &none, sizeof none);
    };
}

std::vector<double> BudgetSums::totals() const {
    return subdomain_.communicator.sum(subdomain_.operations.column_sums(sums(), terms_, slots_));
}

std::vector<double> BudgetSums::by_slot() const {
    return subdomain_.communicator.is_alone() ? device_.download<double>(sums(), count()) : totals();
}

void BudgetSums::restore(std::span<const double> sums) {
    std::vector<double> table(count());
    for (std::size_t n = 0; subdomain_.communicator.is_root() && n < sums.size(); ++n)
        table[n % table.size()] += sums[n];
    device_.upload_to(tables_.sums.get(), table.data(), table.size() * sizeof(double));
}

Failure BudgetSums::failure() const {
    Failure own{};
    device_.download_to(&own, tables_.failure.get(), sizeof own);
    return std::ranges::min(subdomain_.communicator.all_gather(own), {},
                            [](const Failure& each) { return each.code == 0 ? infinity : each.time; });
}

} // namespace sim
