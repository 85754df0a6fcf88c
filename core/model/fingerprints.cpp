#include "core/model/fingerprints.hpp"

#include "core/base/splitmix.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bit>

namespace sim {
namespace {

bool is_from_a_file(const Field& field) { return !field.host && field.uses > 0; }

/// Returns the first and the last record that the run has used by a time.
std::pair<std::size_t, std::size_t> records_until(const Field& field, double start, double time) {
    if (field.times.empty()) return {0, 0};
    if (field.at_start_only) time = start;
    const double slack = 1e-12 * std::max(std::abs(start), std::abs(time));
    const auto begun_by = [&](double moment) {
        return static_cast<std::size_t>(std::ranges::upper_bound(field.times, moment) - field.times.begin());
    };
    const std::size_t first = std::max<std::size_t>(begun_by(start + slack), 1) - 1, later = begun_by(time - slack);
    return {first, std::clamp(field.stepwise && later > 0 ? later - 1 : later, first, field.times.size() - 1)};
}

std::uint64_t hash_of_record(const Field& field, std::size_t record) {
    Dataset::Region whole = field.region;
    for (Dataset::Span& span : whole) span.first = 0;
    std::uint64_t sum = 0;
    for (Index rank = 0; const double value : field.read(record, whole)) sum += hash_of_point(rank++, value);
    return sum;
}

} // namespace

std::uint64_t hash_of_point(Index rank, double value) {
    const std::uint64_t bits = std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value);
    return splitmix64(bits, static_cast<std::uint64_t>(rank + 1));
}

namespace {

Fingerprints of_data(const Model& model, double time, const Communicator& communicator) {
    Fingerprints all;
    for (const auto& file : model.mechanism_files) {
        std::uint64_t& hash = all["the mechanism"];
        hash = XXH3_64bits_withSeed(file->text.data(), file->text.size(), hash);
    }
    for (Index rank = 0; const auto& [species, site, when, value, sigma, is_a_limit] : model.observations) {
        const Point& at = model.sites[site].at.point;
        for (const double part : {1.0 * species, at[0], at[1], at[2], when, value, sigma, is_a_limit ? 1.0 : 0.0})
            all["the observations"] += hash_of_point(rank++, part);
    }
    for (const Field& field : model.fields) {
        if (!is_from_a_file(field)) continue;
        std::uint64_t sum = 0;
        const auto [first, last] = records_until(field, model.timing.start, time);
        for (std::size_t n = first; n <= last; ++n) {
            const std::size_t record = field.stored_record(n);
            if (!field.record_hashes.contains(record))
                field.record_hashes[record] = communicator.is_root() ? hash_of_record(field, record) : 0;
            // The factor ties the record to its time. It is odd, so no bits are lost, and it distributes over the sum
            // of the ranks' parts.
            sum += field.record_hashes[record] * (first == last ? 1 : hash_of_point(0, field.times[n]) | 1U);
        }
        std::uint64_t& hash = all["the data of " + (field.is_internal ? field.name : field.origin.key) + " so far"] =
            XXH3_64bits(field.data->units.data(), field.data->units.size());
        for (const std::uint64_t part : communicator.all_gather(sum)) hash += part;
    }
    return all;
}

Fingerprints of_plugins(const Model& model) {
    Fingerprints all;
    for (const auto& [file, hash] : model.modules.plugin_hashes())
        all["the plug-in " + file.filename().string()] = hash;
    return all;
}

/// Combines all hashes into 52 bits, which a double holds exactly.
double joined(const Fingerprints& all) {
    std::uint64_t sum = 0;
    for (const auto& [what, hash] : all) sum += XXH3_64bits_withSeed(what.data(), what.size(), hash);
    return static_cast<double>(sum >> 12U);
}

} // namespace

Fingerprints fingerprints_until(const Model& model, double time, const Communicator& communicator) {
    Fingerprints all = of_data(model, time, communicator);
    all.merge(of_plugins(model));
    return all;
}

std::vector<std::string> changes_between(const Fingerprints& earlier, const Fingerprints& now) {
    std::vector<std::string> changes;
    for (const auto& [what, hash] : now)
        if (earlier.contains(what) && earlier.at(what) != hash) changes.push_back(what + " changed");
    return changes;
}

std::array<double, 2> SweepFingerprints::of(const Model& member) {
    constexpr std::size_t most_known = 256;
    if (known_.size() > most_known) known_.clear();
    std::vector<std::pair<const Field*, std::size_t>> places;
    for (const Field& field : member.fields) {
        if (!is_from_a_file(field)) continue;
        Known own{field.request, field.region, {}, {}, is_csv(field.request.files[0]) ? field.data : nullptr};
        std::ranges::transform(field.files, std::back_inserter(own.stamps), FileStamp::of);
        const auto found = std::ranges::find_if(known_, [&](const Known& each) {
            return each.request == own.request && each.region == own.region && each.stamps == own.stamps;
        });
        places.emplace_back(&field, found - known_.begin());
        if (found == known_.end()) known_.push_back(std::move(own));
        field.record_hashes = known_[places.back().second].hashes;
    }
    const Fingerprints data = of_data(member, member.timing.end, Communicator());
    for (const auto& [field, place] : places) known_[place].hashes = std::exchange(field->record_hashes, {});
    return {joined(data), joined(of_plugins(member))};
}

} // namespace sim
