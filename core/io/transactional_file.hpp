// The file beneath HDF5, which changes only from one consistent state to the next.
//
// HDF5 appends its data, and then rewrites its indices in place, in no safe order. Writes that would overwrite
// committed bytes are therefore held in memory until a commit, by which time all the data that they point to are in the
// file. A reader sees the last commit, and a full disk leaves that intact.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <stdexcept>
#include <vector>

namespace sim {

struct DiskError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// An open file, by its descriptor. Throws DiskError.
class RawFile {
public:
    RawFile(const std::filesystem::path& path, int flags);
    ~RawFile();
    RawFile(const RawFile&) = delete;
    RawFile& operator=(const RawFile&) = delete;

    int descriptor() const { return descriptor_; }
    std::uint64_t length() const;
    /// Bytes past the end of the file read as zero.
    void read(std::uint64_t offset, std::span<char> bytes) const;
    void write(std::uint64_t offset, std::span<const char> bytes) const;
    void resize(std::uint64_t length) const;
    /// Waits until the data are on the disk, and would survive a power cut.
    void sync() const;

private:
    int descriptor_;
};

struct ByteRange {
    std::uint64_t begin = 0, end = 0;
};

/// Describes a commit, so that the file can be rolled back to it. A rollback also needs a copy of the bytes outside the
/// `bulk`, which is the data of the records and maps.
struct CommitMark {
    std::uint64_t length = 0;
    std::map<std::uint64_t, std::uint64_t> bulk; ///< the begin and the end of each range
    ByteRange witness;                           ///< part of the latest record, whose hash identifies the file
    std::uint64_t witness_hash = 0;

    std::vector<ByteRange> outside_the_bulk() const;
};

class TransactionalFile {
public:
    /// What HDF5 is writing.
    enum class Content : unsigned char {
        index,  ///< and all else that a later commit may change
        record, ///< bulk that is written once
        map,    ///< bulk that is written anew as a whole
    };
    Content content = Content::index;

    /// Throws DiskError, also where another run has the file.
    explicit TransactionalFile(const std::filesystem::path& path);
    /// Drops what has not been committed.
    ~TransactionalFile();
    TransactionalFile(const TransactionalFile&) = delete;
    TransactionalFile& operator=(const TransactionalFile&) = delete;

    static bool is_in_use(const std::filesystem::path& path);

    // HDF5 does not survive a failed write, so these two store a failure, and `check` or `commit` throws it.
    void read(std::uint64_t offset, std::span<char> bytes) noexcept;
    void write(std::uint64_t offset, std::span<const char> bytes, bool is_data) noexcept;
    void check() const;

    std::uint64_t length() const { return length_; }
    std::uint64_t uncommitted() const { return length_ - committed_; }
    void grow_to(std::uint64_t length) { length_ = std::max(length_, length); }
    /// Writes the held pages. With `may_wait`, it does nothing and returns false if the file has a reader.
    bool commit(bool may_wait);

    const RawFile& file() const { return file_; }
    /// Describes the last commit.
    CommitMark mark() const;
    /// Whether the file is the one that was marked, or has grown from it.
    static bool descends_from(const RawFile& file, const CommitMark& mark);
    /// Truncates the file to a mark, and adopts the mark's bulk. Call it before HDF5 opens the file.
    void return_to(const CommitMark& mark);

private:
    static constexpr std::uint64_t page_bytes = 4096;

    void hold(std::uint64_t offset, std::span<const char> bytes);
    void note_bulk(ByteRange range);

    RawFile file_;
    /// A second descriptor, to lock readers out. On NFS, releasing it through `file_` would also release the run's
    /// own lock.
    RawFile lookout_;
    std::uint64_t committed_, length_;
    std::map<std::uint64_t, std::array<char, page_bytes>> held_; ///< the pages held until a commit, by offset
    CommitMark mark_;
    std::string failure_;
};

} // namespace sim
