// The checkpoint file, which lies beside a result and lets its run be resumed. docs/output.md has the format.
#pragma once

#include "core/io/transactional_file.hpp"
#include "core/stepping/restart_state.hpp"

#include <memory>

struct XXH3_state_s;

namespace sim {

/// The changes that have been made to a run in progress, in the window or by a host program.
struct Steering {
    std::map<std::string, std::string> settings; ///< TOML, by key
    std::map<std::string, double> parameters;    ///< by name, in the config's units
    std::string log;                             ///< a line for each change
};

/// Everything in a checkpoint except the arrays.
struct Checkpoint {
    static constexpr int format_version = 6;

    enum class Progress : unsigned char {
        begun,    ///< the checkpoint holds only the config
        running,  ///< the arrays are followed by the result's bytes that a later commit may change
        finished, ///< species that the result's last record holds are left out
    };
    int version = format_version; ///< the format that it was written in
    Progress stage = Progress::begun;
    std::string config;
    std::vector<std::string> species;
    std::vector<double> times; ///< the config's `output.times`
    RestartState position;
    std::vector<double> peaks; ///< the state of `NegativeValueCheck`
    double last_record = 0;
    CommitMark result;
    Steering steering;

    std::string bytes() const;
    /// Throws DiskError.
    static Checkpoint from_bytes(const std::string& bytes);
};

std::filesystem::path checkpoint_path(const std::filesystem::path& result);

/// Writes a checkpoint to a draft file, which then replaces the earlier checkpoint. A failure throws DiskError, and
/// leaves the earlier one as it was.
class CheckpointWriter {
public:
    CheckpointWriter(const std::filesystem::path& path, const Checkpoint& checkpoint);
    ~CheckpointWriter();
    CheckpointWriter(const CheckpointWriter&) = delete;
    CheckpointWriter& operator=(const CheckpointWriter&) = delete;

    void add(std::span<const char> bytes);
    /// Renames the draft into place. With `durable`, it also syncs it to the disk, so that it survives a power cut.
    void publish(bool durable);

private:
    std::filesystem::path path_;
    RawFile file_;
    std::shared_ptr<XXH3_state_s> hash_;
    std::string waiting_;
    std::uint64_t offset_ = 0;
};

/// Reads a checkpoint. The constructor verifies the checksum of the whole file. Throws DiskError.
class CheckpointReader {
public:
    explicit CheckpointReader(const std::filesystem::path& path);

    const Checkpoint& checkpoint() const { return checkpoint_; }
    /// The bytes from which that was read, in the format of the file.
    const std::string& header() const { return header_; }
    /// Reads the next bytes of those that `CheckpointWriter::add` wrote.
    void take(std::span<char> bytes);

private:
    RawFile file_;
    std::string header_;
    Checkpoint checkpoint_;
    std::uint64_t offset_ = 0;
};

} // namespace sim
