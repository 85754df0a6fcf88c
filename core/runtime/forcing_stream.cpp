#include "core/runtime/forcing_stream.hpp"

#include "core/base/cell_loops.hpp"
#include "core/base/stopwatch.hpp"
#include "core/model/fingerprints.hpp"
#include "core/model/schedule.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace sim {
namespace {

/// The survey before the run stops after about this many values of a field.
constexpr std::size_t most_surveyed = std::size_t{1} << 25U;

/// The fixed cost of reading a record, counted in values.
constexpr std::size_t least_cost = 256;

/// A run of neighbouring cells along an axis that are interpolated from the same points of a file.
struct Stretch {
    int begin, end;
    std::vector<int> indices;
};

/// For an emission, only the file's cells that a grid cell lies in or covers are counted.
std::vector<Stretch> stretches_of(const std::optional<AxisWeights>& interpolation, int cells, bool of_an_emission) {
    if (!interpolation) return {{0, cells, {0}}};
    const double least_share = of_an_emission ? (interpolation->takes_means ? 1e-3 : 0.499) : 0;
    std::vector<Stretch> stretches;
    for (int cell = 0; cell < cells; ++cell) {
        std::vector<int> own;
        const int first = interpolation->first[2 * cell + 1], end = interpolation->first[2 * cell + 2];
        const double whole =
            std::accumulate(interpolation->weight.begin() + first, interpolation->weight.begin() + end, 0.0);
        for (int n = first; n < end; ++n)
            if (interpolation->weight[n] > least_share * whole) own.push_back(interpolation->index[n]);
        if (stretches.empty() || stretches.back().indices != own) stretches.push_back({cell, cell, std::move(own)});
        ++stretches.back().end;
    }
    std::erase_if(stretches,
                  [](const Stretch& stretch) { return stretch.indices.empty(); }); // those lie outside the file
    return stretches;
}

/// Returns whether all the values that a block of cells reads are missing or, with `any`, whether at least one is.
bool is_missing(const std::vector<double>& values, const Box& box, const Stretch& x, const Stretch& y, const Stretch& z,
                bool any) {
    for (const int k : z.indices)
        for (const int j : y.indices)
            for (const int i : x.indices)
                if (((i | j | k) != InterpolationWeights::beyond &&
                     std::isnan(values[static_cast<std::size_t>(box.rank({i, j, k}))])) == any)
                    return any;
    return !any;
}

/// Moves a box to the origin, which is how the device stores it.
Box from_zero(const Box& box) { return {{0, 0, 0}, {box.size(0), box.size(1), box.size(2)}}; }

std::uint64_t seed_of(const Field& field, std::size_t record) {
    return std::bit_cast<std::uint64_t>(field.times.empty() ? 0 : field.times[record]);
}

} // namespace

ForcingStream::ForcingStream(const Discretisation& equations, Subdomain& subdomain, IoThread& io)
    : subdomain_(subdomain), model_(equations.model), io_(io) {
    for (const Field& field : model_.fields) {
        Stream& stream =
            streams_.emplace_back(Stream{&field, equations.coefficients.reads_field(static_cast<int>(fields_.size()))});
        Forcing& forcing = fields_.emplace_back(Forcing{.beyond = field.beyond});
        if (!stream.used) continue;
        find_part(stream);
        find_share(stream);
        stream.buffer = subdomain.device.allocate_pinned(static_cast<std::size_t>(stream.box.count()) * sizeof(double));
        for (int axis = 0; axis < 3; ++axis)
            if (const std::optional<AxisWeights>& interpolation = stream.interpolation[axis])
                forcing.interpolation[axis] = {subdomain.keep(interpolation->first),
                                               subdomain.keep(interpolation->index),
                                               subdomain.keep(interpolation->weight)};
        try {
            for (std::size_t slot = 0; slot < (field.times.empty() ? 1 : 2); ++slot)
                stream.stores[slot] = subdomain.device.allocate_texture(from_zero(stream.box), sizeof(double));
        } catch (const std::length_error& error) {
            field.origin.reject(fmt::format("is too large: {}", error.what()), "coarsen the file, or shrink the grid");
        }
    }
    table_ = subdomain.device.upload(fields_);
    move_to(model_.timing.start);
}

std::size_t ForcingStream::bytes(const Model& model, const Layout& layout) {
    const int axis = layout.parts.axis;
    std::size_t total = 0;
    for (const Field& field : model.fields) {
        if (field.is_internal && field.uses == 0) continue;
        std::size_t bytes = 3 * sizeof(double); // two records, and one on its way
        for (const Dataset::Span& span : field.region) bytes *= static_cast<std::size_t>(span.count);
        total +=
            field.interpolation[axis] ? bytes / layout.domain.cells[axis] * layout.domain.held().size(axis) : bytes;
    }
    return total;
}

const Field* ForcingStream::unfed_field() const {
    const auto found =
        std::ranges::find_if(streams_, [](const Stream& own) { return own.field->awaits_host() && !own.is_fed; });
    return found == streams_.end() ? nullptr : found->field;
}

Box ForcingStream::record_box(const Field& field) const {
    Box box{{0, 0, 0}, {1, 1, 1}};
    for (std::size_t n = 0; const Axis& axis : field.data->axes)
        box.end = box.end.with(model_.grid.axis_towards(axis.direction), field.region[n++].count);
    return box;
}

void ForcingStream::find_part(Stream& stream) const {
    const Domain& domain = subdomain_.layout.domain;
    const int axis = domain.part.axis;
    stream.interpolation = stream.field->interpolation;
    stream.box = record_box(*stream.field);
    std::optional<AxisWeights>& interpolation = stream.interpolation[axis];
    if (!domain.is_cut(axis) || !interpolation) return;
    interpolation = weights_within(*interpolation, domain.held().begin[axis], domain.held().end[axis]);
    // Together the ranks' parts must cover the whole box, since the automatic step depends on all its values. Parts
    // that do not wrap round always do. Parts that wrap round a periodic seam are smaller, and may leave a gap.
    const int cells = stream.box.size(axis);
    const bool may_be_a_ring = domain.wraps(axis) || model_.grid.axis(axis).is_longitude();
    AxisWeights in_a_ring = *interpolation;
    const auto [from, length] = narrow(in_a_ring, cells, may_be_a_ring);
    std::vector<double> holders(static_cast<std::size_t>(cells));
    for (int cell = from; cell < from + length; ++cell) holders[cell % cells] = 1;
    const bool covers = std::ranges::min(subdomain_.communicator.sum(holders)) > 0;
    const auto [first, count] = narrow(*interpolation, cells, may_be_a_ring && covers);
    stream.box = stream.box.with(axis, first, first + count);
}

// A layer that several ranks hold counts for the first of them.
void ForcingStream::find_share(Stream& stream) const {
    const int axis = subdomain_.layout.domain.part.axis, layers = record_box(*stream.field).size(axis);
    std::vector<Box> earlier = subdomain_.communicator.all_gather(stream.box);
    earlier.resize(static_cast<std::size_t>(subdomain_.communicator.rank()));
    for (int layer = stream.box.begin[axis]; layer < stream.box.end[axis]; ++layer)
        stream.owns.push_back(std::ranges::none_of(
            earlier, [&](const Box& box) { return (layer - box.begin[axis] + layers) % layers < box.size(axis); }));
}

std::uint64_t ForcingStream::hash_of_share(const Stream& stream, const std::vector<double>& values) const {
    const Box whole = record_box(*stream.field);
    const int axis = subdomain_.layout.domain.part.axis;
    std::uint64_t sum = 0;
    const double* value = values.data();
    cpu::each_cell(stream.box, [&](Cell at) {
        if (stream.owns[static_cast<std::size_t>(at[axis] - stream.box.begin[axis])])
            sum +=
                hash_of_point(whole.rank(at[axis] < whole.size(axis) ? at : at.moved(axis, -whole.size(axis))), *value);
        ++value;
    });
    return sum;
}

std::vector<double> ForcingStream::read_box(const Field& field, std::size_t record, const Box& box) const {
    Dataset::Region part;
    for (std::size_t n = 0; const Axis& own : field.data->axes) {
        const int axis = model_.grid.axis_towards(own.direction);
        part[n++] = {box.begin[axis], box.size(axis)};
    }
    const Stopwatch reading;
    std::vector<double> values = field.read(field.stored_record(record), part);
    seconds_spent_ += reading.seconds();
    return values;
}

std::vector<double> ForcingStream::read(Stream& stream, std::size_t record) const {
    const Field& field = *stream.field;
    const Box whole = record_box(field), before_the_end = stream.box.within(whole);
    std::vector<double> values = read_box(field, record, before_the_end);
    if (before_the_end.count() < stream.box.count()) {
        const int axis = subdomain_.layout.domain.part.axis, turn = whole.size(axis);
        const Box rest = stream.box.moved(axis, -turn).within(whole);
        const std::vector<double> first = std::exchange(values, std::vector<double>(stream.box.count()));
        paste(first.data(), before_the_end, values.data(), stream.box, sizeof(double));
        paste(read_box(field, record, rest).data(), rest.moved(axis, turn), values.data(), stream.box, sizeof(double));
    }
    if (land_ != nullptr && field.host && !field.on_faces && !field.is_settled) // mask the land, as feeding does
        for (std::size_t n = 0; n < land_->fluid().size(); ++n)
            values[n] = land_->fluid()[n] != 0 ? values[n] : std::nan("");
    if (land_ != nullptr && !field.missing) check_gaps(stream, values, record);
    return values;
}

void ForcingStream::check_gaps(Stream& stream, const std::vector<double>& values, std::size_t record) const {
    const auto is_gap = [](double value) { return std::isnan(value); };
    std::vector<bool> gaps(values.size());
    std::transform(values.begin(), values.end(), gaps.begin(), is_gap);
    if (gaps == stream.checked_gaps || std::ranges::none_of(values, is_gap)) return;
    stream.checked_gaps = std::move(gaps);

    const Field& field = *stream.field;
    const Cell cells = subdomain_.layout.domain.cells;
    const Box box = from_zero(stream.box);
    const Geometry water = land_->cells();
    const auto refuse = [&](Cell at) {
        const auto is_shut = [&](int end) { return water.beyond(at, *field.on_faces, end) != Beyond::fluid; };
        if (!land_->is_fluid(at) || (field.on_faces && is_shut(0) && is_shut(1))) return;
        field.origin.reject(
            fmt::format("has no value for the fluid at {}{}", model_.grid.place(at),
                        field.times.empty() ? ""
                                            : ", in its record for " + model_.timing.describe(field.times[record])),
            field.host ? ""
                       : (field.is_an_emission
                              ? R"(write missing = 0 where nothing is released there, or missing = "neighbours")"
                              : "set `missing` to a number, or mask those cells"));
    };

    const std::vector<Stretch> along_x = stretches_of(stream.interpolation[0], cells.x, field.is_an_emission),
                               along_y = stretches_of(stream.interpolation[1], cells.y, field.is_an_emission);
    for (const Stretch& z : stretches_of(stream.interpolation[2], cells.z, field.is_an_emission))
        for (const Stretch& y : along_y)
            for (const Stretch& x : along_x) {
                const Box block = water.domain.box().within({{x.begin, y.begin, z.begin}, {x.end, y.end, z.end}});
                if (is_missing(values, box, x, y, z, field.is_an_emission) && land_->fluid_cells(block) > 0)
                    cpu::each_cell(block, refuse);
            }
}

std::vector<FieldRange> ForcingStream::survey(const Land& land) {
    land_ = &land;
    std::vector<FieldRange> ranges;
    for (Stream& stream : streams_) {
        if (!stream.used) continue;
        const Field& field = *stream.field;
        if (field.host) { // reload it, now that the land is known
            stream.held[0] = stream.fetched = std::nullopt;
            load(stream, 0, 0);
        }
        FieldRange& range = ranges.emplace_back(FieldRange{field.name, field.data->units, infinity, -infinity});
        std::size_t surveyed = 0;
        for (std::size_t record = stream.held[0].value_or(0); record < std::max<std::size_t>(field.times.size(), 1);
             ++record) {
            for (const double value : read(stream, record)) {
                range.least = std::fmin(range.least, value);
                range.most = std::fmax(range.most, value);
            }
            surveyed += static_cast<std::size_t>(record_box(field).count()) + least_cost;
            const bool is_last =
                field.times.empty() ||
                has_come(field.at_start_only ? model_.timing.start : model_.timing.end, field.times[record]);
            if (is_last || (surveyed > most_surveyed && record >= stream.held[1])) break;
        }
        range.least = subdomain_.communicator.min(range.least);
        range.most = subdomain_.communicator.max(range.most);
    }
    return ranges;
}

void ForcingStream::fetch(Stream& stream, std::size_t record) {
    if (stream.fetched == record) return;
    stream.fetched = record;
    if (stream.fetching.valid()) stream.fetching.wait(); // or the new read might overtake it
    const auto job = [this, &stream, record, buffer_is_free = subdomain_.device.fence()] {
        const std::vector<double> values = read(stream, record);
        const double missing = stream.field->missing.value_or(std::nan(""));

        stream.fetched_hash = stream.field->host
                                  ? XXH3_64bits_withSeed(values.data(), values.size() * sizeof(double), 0)
                                  : hash_of_share(stream, values);
        buffer_is_free();
        std::ranges::replace_copy_if(
            values, static_cast<double*>(stream.buffer.get()), [](double value) { return std::isnan(value); }, missing);
    };
    stream.fetching = io_.submit(job, true);
}

void ForcingStream::load(Stream& stream, std::size_t slot, std::size_t record) {
    if (stream.held[slot] == record) return;
    const Stopwatch waiting;
    fetch(stream, record);
    stream.fetching.get();
    seconds_waited_ += waiting.seconds();
    const Box box = from_zero(stream.box);
    subdomain_.operations_on_doubles.copy({.array = packed_array(stream.buffer.get(), box, sizeof(double))},
                                          stream.stores[slot].store, box);
    stream.held[slot] = record;
    stream.hashes[slot] = stream.fetched_hash;
    stream.field->record_hashes[stream.field->stored_record(record)] = stream.fetched_hash;
    if (!stream.field->times.empty() || stream.field->data->axes.empty()) stream.samples[slot] = samples_of(stream);
}

// The samples lie at the same places of the whole record for any decomposition.
std::vector<double> ForcingStream::samples_of(const Stream& stream) const {
    constexpr Index most_samples = 1000;
    const Box whole = record_box(*stream.field);
    const int axis = subdomain_.layout.domain.part.axis;
    std::array<double, 2 * most_samples> own{};
    own.fill(std::nan(""));
    std::size_t count = 0;
    for (Index n = 0; n < whole.count(); n += whole.count() / most_samples | 1, ++count) {
        const Index row = n / whole.size(0);
        Cell at{static_cast<int>(n % whole.size(0)), static_cast<int>(row % whole.size(1)),
                static_cast<int>(row / whole.size(1))};
        if (!stream.box.holds(at)) at = at.moved(axis, whole.size(axis));
        if (stream.box.holds(at)) own[count] = static_cast<const double*>(stream.buffer.get())[stream.box.rank(at)];
    }
    std::vector<double> samples(count, std::nan(""));
    for (const auto& of_rank : subdomain_.communicator.all_gather(own))
        for (std::size_t n = 0; n < count; ++n) samples[n] = std::fmax(samples[n], of_rank[n]);
    return samples;
}

void ForcingStream::read_ahead() {
    for (Stream& stream : streams_) {
        const std::size_t next = stream.held[1].value_or(0) + 1;
        if (io_.overlaps() && stream.used && next < stream.field->times.size() &&
            !has_come(model_.timing.end, stream.until))
            fetch(stream, next);
    }
}

bool ForcingStream::move_to(double time, bool stepwise_only) {
    bool changed = false;
    for (std::size_t n = 0; n < streams_.size(); ++n) {
        Stream& stream = streams_[n];
        if (!stream.used || (stream.held[0] && has_come(stream.since, time) && !has_come(stream.until, time))) continue;
        if ((stepwise_only && !stream.field->stepwise) || (stream.held[0] && stream.field->at_start_only)) continue;
        changed = true;
        const std::vector<double>& times = stream.field->times;
        // Before the first record and after the last, both are the same one.
        const std::size_t begun = stream.field->records_by(time);
        const std::size_t earlier = std::max<std::size_t>(begun, 1) - 1;
        const std::size_t later = begun < times.size() && !stream.field->stepwise ? begun : earlier;
        stream.since = begun > 0 ? times[earlier] : -infinity;
        stream.until = begun < times.size() && !stream.field->at_start_only ? times[begun] : infinity;
        if (stream.held[1] == earlier || (stream.held[0] == later && later != earlier)) {
            std::swap(stream.stores[0], stream.stores[1]);
            std::swap(stream.held[0], stream.held[1]);
            std::swap(stream.hashes[0], stream.hashes[1]);
            std::swap(stream.samples[0], stream.samples[1]);
        }
        load(stream, 0, earlier);
        if (!times.empty()) {
            load(stream, 1, later);
            model_.graph.set_input(stream.field->earlier_time, times[earlier]);
            model_.graph.set_input(stream.field->per_span, later > earlier ? 1 / (times[later] - times[earlier]) : 0);
        }
        for (const int slot : {0, 1}) fields_[n].records[slot] = stream.stores[slot].store;
    }
    if (changed) subdomain_.device.upload_to(table_.get(), fields_.data(), fields_.size() * sizeof(Forcing));
    return changed;
}

// No rank has the whole record, and their parts overlap, so each rank reads an equal share of it again.
std::uint64_t ForcingStream::hash_together(const Field& field, std::size_t record) const {
    const Box whole = record_box(field);
    const Communicator& communicator = subdomain_.communicator;
    Partition shares{subdomain_.layout.domain.part.axis};
    for (Index rank = 0; rank <= communicator.size(); ++rank)
        shares.edges.push_back(static_cast<int>(whole.size(shares.axis) * rank / communicator.size()));
    const auto pack = [&](const Box& box, void* values) {
        std::ranges::copy(read_box(field, record, box), static_cast<double*>(values));
    };
    return SlabCollectives(subdomain_.device, communicator, shares)
        .hash(whole, sizeof(double), pack, seed_of(field, record));
}

void ForcingStream::fingerprint(Fingerprints& hashes, const Fingerprints& earlier) const {
    for (const Stream& stream : streams_) {
        const Field& field = *stream.field;
        const std::string name = "the data of " + field.origin.key;
        if (!stream.used || !(field.host ? field.is_read_once() : earlier.contains(name))) continue;
        std::array<std::uint64_t, 2> both = stream.hashes;
        for (const int slot : {0, 1})
            if (const std::optional<std::size_t> record = stream.held[slot]; record && !field.host)
                both[slot] = hash_together(field, *record);
        hashes[name] = XXH3_64bits(both.data(), sizeof both);
    }
}

double ForcingStream::step_that_follows(const std::set<int>& fields) const {
    constexpr double steps_for_a_ramp = 20;
    double step = infinity;
    for (const int number : fields) {
        const Stream& stream = streams_[number];
        const auto& [earlier, later] = stream.samples;
        double change = 0, size = 0;
        for (std::size_t n = 0; n < later.size(); ++n) {
            if (std::isnan(later[n] - earlier[n])) continue;
            change += std::abs(later[n] - earlier[n]);
            size += std::max(std::abs(earlier[n]), std::abs(later[n]));
        }
        if (change == 0) continue;
        const double span =
            stream.field->times[stream.held[1].value_or(0)] - stream.field->times[stream.held[0].value_or(0)];
        step = std::min(step, span / (steps_for_a_ramp * std::min(1.0, change / size)));
    }
    return step;
}

double ForcingStream::series_value(int field, int record) const {
    const std::vector<double>& samples = streams_[field].samples[record];
    return samples.empty() ? std::nan("") : samples[0];
}

double ForcingStream::next_change() const {
    double next = infinity;
    for (const Stream& stream : streams_) next = std::min(next, stream.until);
    return next;
}

} // namespace sim
