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
    pass.source_masses = static_cast<double*>(tables_.sources.get());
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
    if (places_of_sources() > 0) tables_.sources = device_.allocate(places_of_sources() * sizeof(double));
}

std::vector<double> BudgetSums::download(const Memory& table, std::size_t count) const {
    return count > 0 ? device_.download<double>(table.get(), count) : std::vector<double>();
}

Index BudgetSums::open_account(int species, int package, Index cells) {
    const auto first = static_cast<Index>(places_of_sources());
    accounts_.push_back({species, package, first + cells});
    return first;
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
    const std::vector<double> masses = download(tables_.inlets, species() * inlets),
                              brought = download(tables_.sources, places_of_sources());
    for (Index place = 0; const auto& [fed, package, end] : accounts_)
        for (; place < end; ++place) sums[fed * packages + package] += brought[place];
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
    if (const std::vector<double> none(places_of_sources()); !none.empty()) // those have the releases at the start
        device_.upload_to(tables_.sources.get(), none.data(), none.size() * sizeof(double));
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
    return [this, own = download(tables_.sums, count()),
            of_inlets = download(tables_.inlets, species() * package_of_inlet_.size()),
            of_sources = download(tables_.sources, places_of_sources())] {
        const auto put_back = [&](const Memory& table, const std::vector<double>& values) {
            if (!values.empty()) device_.upload_to(table.get(), values.data(), values.size() * sizeof(double));
        };
        put_back(tables_.sums, own);
        put_back(tables_.inlets, of_inlets);
        put_back(tables_.sources, of_sources);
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
