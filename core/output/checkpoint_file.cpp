#include "core/output/checkpoint_file.hpp"

#include "core/io/output_lock.hpp"
#include "core/scheme/pass.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <xxhash.h>

#include <bit>

namespace sim {

// The names of these members are keys in the file, so renaming one changes the format.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cell, x, y, z)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Box, begin, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ActiveRegion::Saved, boxes, was_written, backgrounds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StabilityLimit, step, species, at, time, of_flow, of_explicit_diffusion)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepInterval, start, end, steps, step, limit, last_step, source_shift)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ErrorControlState, longest, trusted, proposed, gap, since, tried_step, tried_error,
                                   rest, events, after_events, has_event, has_record, last_step, peaks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Widening, numerical, physical)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MixingSums, in_all, by_axis, range, made, entered)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MixingState, time, steps, samples, species)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Span, start, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BalancingState, interval, is_blended, epoch)

/// Calls `visit(name, member)` for each member of a restart state, with the name that the format has for it.
template <class State, class Visit> static void each_member(State& state, Visit visit) {
    visit("window", state.interval);
    visit("done", state.done);
    visit("first_step", state.first_step);
    visit("last_step", state.last_step);
    visit("active", state.active);
    visit("control", state.control);
    visit("water", state.water);
    visit("mixing", state.mixing);
    visit("scales", state.scales);
    visit("choice", state.choice);
    visit("initial_masses", state.initial_masses);
    visit("tallies", state.budget_sums);
    visit("package_sums", state.package_sums);
    visit("fingerprints", state.fingerprints);
}

static void to_json(nlohmann::json& json, const RestartState& state) {
    each_member(state, [&](const char* name, const auto& member) { json[name] = member; });
}

static void from_json(const nlohmann::json& json, RestartState& state) {
    each_member(state, [&](const char* name, auto& member) { json.at(name).get_to(member); });
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ByteRange, begin, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CommitMark, length, bulk, witness, witness_hash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Steering, settings, parameters, log)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Checkpoint, stage, config, species, times, position, peaks, last_record, result)

namespace {

namespace fs = std::filesystem;
static_assert(std::endian::native == std::endian::little);

constexpr std::string_view signature = "sim checkpoint\n";
constexpr std::size_t block_bytes = std::size_t{1} << 20U;
using Word = std::array<char, sizeof(std::uint64_t)>;

/// Version 1 had five terms of the budget, and no control of the step.
void migrate_from_1(nlohmann::json& head) {
    constexpr std::size_t old_terms = 5;
    nlohmann::json& position = head.at("position");
    std::vector<double> tallies;
    for (std::size_t n = 0; const double tally : position.at("tallies")) {
        tallies.push_back(tally);
        if (++n % old_terms == 0) tallies.resize(tallies.size() + term_count - old_terms);
    }
    position.update({{"tallies", tallies}, {"control", ErrorControlState{}}, {"water", BalancingState{}}});
    position["scales"] = nlohmann::json::array();
    position.at("window")["source_shift"] = 0;
}

/// Version 4 had an active region of one box, and earlier ones had none. None followed the numerical mixing.
void migrate_to_5(nlohmann::json& position) {
    position["active"] = ActiveRegion::Saved{merged({position.value("active", Box{})}), true};
    position["mixing"] = MixingState{};
}

std::shared_ptr<XXH3_state_t> new_hash() {
    std::shared_ptr<XXH3_state_t> hash(XXH3_createState(), XXH3_freeState);
    XXH3_64bits_reset(hash.get());
    return hash;
}

} // namespace

std::string Checkpoint::bytes() const {
    nlohmann::json head = *this;
    head["steering"] = steering;
    head["format_version"] = format_version;
    std::string packed;
    nlohmann::json::to_cbor(head, packed);
    return packed;
}

Checkpoint Checkpoint::from_bytes(const std::string& bytes) {
    nlohmann::json head = nlohmann::json::from_cbor(bytes);
    if (head.at("format_version") > format_version)
        throw DiskError(fmt::format("it has the format {}, of a later release", head.at("format_version").get<int>()));
    if (head.at("format_version") == 1) migrate_from_1(head);
    if (head.at("format_version") < 3) head.at("position")["package_sums"] = nlohmann::json::array();
    if (head.at("format_version") < 5) migrate_to_5(head.at("position"));
    auto checkpoint = head.get<Checkpoint>();
    checkpoint.version = head.at("format_version");
    checkpoint.steering = head.value("steering", Steering{});
    return checkpoint;
}

fs::path checkpoint_path(const fs::path& result) { return result.string() + ".checkpoint"; }

CheckpointWriter::CheckpointWriter(const fs::path& path, const Checkpoint& checkpoint)
    : path_(path), file_(draft_path(path), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW), hash_(new_hash()) {
    const std::string bytes = checkpoint.bytes();
    const auto length = std::bit_cast<Word>(std::uint64_t{bytes.size()});
    waiting_ = std::string(signature).append(length.begin(), length.end()) + bytes;
    XXH3_64bits_update(hash_.get(), waiting_.data(), waiting_.size());
}

CheckpointWriter::~CheckpointWriter() {
    std::error_code ignored;
    fs::remove(draft_path(path_), ignored);
}

void CheckpointWriter::add(std::span<const char> bytes) {
    XXH3_64bits_update(hash_.get(), bytes.data(), bytes.size());
    if (waiting_.size() + bytes.size() < block_bytes) {
        waiting_.append(bytes.begin(), bytes.end());
        return;
    }
    file_.write(offset_, waiting_);
    file_.write(offset_ + waiting_.size(), bytes);
    offset_ += std::exchange(waiting_, {}).size() + bytes.size();
}

void CheckpointWriter::publish(bool durable) {
    const auto hash = std::bit_cast<Word>(XXH3_64bits_digest(hash_.get()));
    file_.write(offset_, waiting_.append(hash.begin(), hash.end()));
    if (durable) file_.sync();
    std::error_code failure;
    fs::rename(draft_path(path_), path_, failure);
    if (failure) throw DiskError(failure.message());
    if (durable) RawFile(path_.parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

CheckpointReader::CheckpointReader(const fs::path& path) : file_(path, O_RDONLY) {
    std::string bytes(signature.size(), 0);
    take(bytes);
    if (bytes != signature) throw DiskError("it is no checkpoint");

    const std::uint64_t end = file_.length() - sizeof(Word);
    const std::shared_ptr<XXH3_state_t> hash = new_hash();
    for (std::uint64_t at = 0; at < end; at += bytes.size()) {
        bytes.resize(std::min(block_bytes, end - at));
        file_.read(at, bytes);
        XXH3_64bits_update(hash.get(), bytes.data(), bytes.size());
    }
    Word word{};
    file_.read(end, word);
    if (std::bit_cast<std::uint64_t>(word) != XXH3_64bits_digest(hash.get()))
        throw DiskError("it is truncated or corrupt");

    take(word);
    header_.resize(std::bit_cast<std::uint64_t>(word));
    take(header_);
    checkpoint_ = Checkpoint::from_bytes(header_);
}

void CheckpointReader::take(std::span<char> bytes) {
    file_.read(offset_, bytes);
    offset_ += bytes.size();
}

} // namespace sim
