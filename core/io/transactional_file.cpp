#include "core/io/transactional_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <ranges>
#include <system_error>
#include <utility>

namespace sim {
namespace {

template <class Result> Result checked(Result result) {
    if (result < 0) throw DiskError(std::generic_category().message(errno));
    return result;
}

/// A run holds a shared lock on one byte far past the end. HDF5's readers take shared locks, so they are not kept out.
struct flock claim(short type) {
    return {.l_type = type, .l_whence = SEEK_SET, .l_start = off_t{1} << 62U, .l_len = 1};
}

bool is_claimed(const RawFile& file) {
    struct flock found = claim(F_WRLCK);
    return fcntl(file.descriptor(), F_OFD_GETLK, &found) == 0 && found.l_type != F_UNLCK && found.l_len == 1;
}

std::uint64_t hash_of(const RawFile& file, ByteRange range) {
    std::vector<char> bytes(range.end - range.begin);
    file.read(range.begin, bytes);
    return XXH3_64bits(bytes.data(), bytes.size());
}

/// Calls `visit(part of a page, where that begins among the bytes)` for each page that some bytes overlap.
template <class Pages, class Visit>
void each_overlap(Pages& pages, std::uint64_t offset, std::size_t count, Visit visit) {
    constexpr std::uint64_t size = sizeof(pages.begin()->second);
    for (auto page = pages.lower_bound(offset - offset % size); page != pages.end() && page->first < offset + count;
         ++page) {
        const std::uint64_t begin = std::max(offset, page->first), end = std::min(offset + count, page->first + size);
        visit(std::span(page->second).subspan(begin - page->first, end - begin), begin - offset);
    }
}

} // namespace

RawFile::RawFile(const std::filesystem::path& path, int flags)
    : descriptor_(checked(open(path.c_str(), flags | O_CLOEXEC, 0666))) {}

RawFile::~RawFile() { close(descriptor_); }

std::uint64_t RawFile::length() const {
    struct stat status{};
    checked(fstat(descriptor_, &status));
    return static_cast<std::uint64_t>(status.st_size);
}

void RawFile::read(std::uint64_t offset, std::span<char> bytes) const {
    while (const auto count = static_cast<std::size_t>(
               checked(pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset))))) {
        offset += count;
        bytes = bytes.subspan(count);
        if (bytes.empty()) break;
    }
    std::ranges::fill(bytes, 0);
}

void RawFile::write(std::uint64_t offset, std::span<const char> bytes) const {
    while (!bytes.empty()) {
        const auto count = static_cast<std::size_t>(
            checked(pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset))));
        offset += count;
        bytes = bytes.subspan(count);
    }
}

void RawFile::resize(std::uint64_t length) const { checked(ftruncate(descriptor_, static_cast<off_t>(length))); }

void RawFile::sync() const { checked(fsync(descriptor_)); }

std::vector<ByteRange> CommitMark::outside_the_bulk() const {
    std::vector<ByteRange> ranges;
    std::uint64_t from = 0;
    for (const auto& [begin, end] : bulk) {
        if (begin > from) ranges.push_back({from, begin});
        from = std::max(from, end);
    }
    if (from < length) ranges.push_back({from, length});
    return ranges;
}

TransactionalFile::TransactionalFile(const std::filesystem::path& path)
    : file_(path, O_RDWR), lookout_(path, O_RDWR), committed_(file_.length()), length_(committed_) {
    struct flock own = claim(F_RDLCK);
    fcntl(file_.descriptor(), F_OFD_SETLK, &own); // a file system may have no locks
    if (is_claimed(file_)) throw DiskError("another run is writing it");
}

TransactionalFile::~TransactionalFile() {
    if (length_ != committed_) std::ignore = ftruncate(file_.descriptor(), static_cast<off_t>(committed_));
}

bool TransactionalFile::is_in_use(const std::filesystem::path& path) {
    return access(path.c_str(), R_OK) == 0 && is_claimed(RawFile(path, O_RDONLY));
}

void TransactionalFile::read(std::uint64_t offset, std::span<char> bytes) noexcept {
    try {
        file_.read(offset, bytes);
    } catch (const DiskError& error) {
        failure_ = error.what();
    }
    each_overlap(held_, offset, bytes.size(),
                 [&](std::span<char> part, std::size_t at) { std::ranges::copy(part, &bytes[at]); });
}

void TransactionalFile::hold(std::uint64_t offset, std::span<const char> bytes) {
    for (std::uint64_t begin = offset - offset % page_bytes; !bytes.empty() && begin < offset + bytes.size();
         begin += page_bytes) {
        if (held_.contains(begin)) continue;
        std::array<char, page_bytes> page{};
        read(begin, page);
        held_[begin] = page;
    }
}

void TransactionalFile::note_bulk(ByteRange range) {
    constexpr std::uint64_t longest_witness = std::uint64_t{1} << 20U;
    const auto after = mark_.bulk.upper_bound(range.begin);
    if (after != mark_.bulk.begin() && std::prev(after)->second >= range.begin)
        std::prev(after)->second = std::max(std::prev(after)->second, range.end);
    else
        mark_.bulk[range.begin] = range.end;
    if (content == Content::record) mark_.witness = {range.begin, std::min(range.end, range.begin + longest_witness)};
}

void TransactionalFile::write(std::uint64_t offset, std::span<const char> bytes, bool is_data) noexcept {
    const bool is_bulk = is_data && content != Content::index;
    grow_to(offset + bytes.size());
    std::size_t kept = is_bulk ? 0 : std::min(bytes.size(), committed_ - std::min(committed_, offset));
    try {
        if (failure_.empty()) file_.write(offset + kept, bytes.subspan(kept));
    } catch (const DiskError& error) {
        failure_ = error.what();
    }
    if (is_bulk) note_bulk({offset, offset + bytes.size()});
    if (!is_bulk && !failure_.empty()) kept = bytes.size(); // HDF5 may read it again
    hold(offset, bytes.first(kept));
    each_overlap(held_, offset, bytes.size(), [&](std::span<char> part, std::size_t at) {
        std::ranges::copy(bytes.subspan(at, part.size()), part.begin());
    });
}

void TransactionalFile::check() const {
    if (!failure_.empty()) throw DiskError(failure_);
}

namespace {

/// Keeps readers from opening a file while it lives, since they would find half of a commit.
struct ReadersKeptOut {
    explicit ReadersKeptOut(const RawFile& file)
        : descriptor(file.descriptor()),
          has_come_too_late(flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {}
    ~ReadersKeptOut() { flock(descriptor, LOCK_UN); }
    ReadersKeptOut(const ReadersKeptOut&) = delete;
    ReadersKeptOut& operator=(const ReadersKeptOut&) = delete;

    int descriptor;
    bool has_come_too_late; ///< a reader has the file open already, on which HDF5 then holds a lock
};

} // namespace

// The first page has the file's length. The rest goes from the back, where the leaves of the indices lie, to the front.
bool TransactionalFile::commit(bool may_wait) {
    check();
    try {
        file_.resize(length_);
        for (const auto& page : held_) // it may be a hole
            if (errno = posix_fallocate(file_.descriptor(), static_cast<off_t>(page.first),
                                        static_cast<off_t>(std::min(page_bytes, committed_ - page.first)));
                errno == ENOSPC || errno == EDQUOT)
                checked(-1);
        const ReadersKeptOut lock(lookout_);
        if (may_wait && lock.has_come_too_late) return false;
        const std::uint64_t old_length = std::exchange(committed_, length_);
        const auto put = [&](const auto& page) {
            file_.write(page.first, std::span(page.second).first(std::min(page_bytes, old_length - page.first)));
        };
        if (const auto first = held_.extract(0)) put(std::pair(first.key(), first.mapped()));
        std::ranges::for_each(held_ | std::views::reverse, put);
        held_.clear();
        return true;
    } catch (const DiskError& error) {
        failure_ = error.what();
        throw;
    }
}

CommitMark TransactionalFile::mark() const {
    CommitMark mark = mark_;
    mark.length = committed_;
    mark.witness_hash = hash_of(file_, mark.witness);
    return mark;
}

bool TransactionalFile::descends_from(const RawFile& file, const CommitMark& mark) {
    return file.length() >= mark.length && hash_of(file, mark.witness) == mark.witness_hash;
}

void TransactionalFile::return_to(const CommitMark& mark) {
    mark_ = mark;
    file_.resize(committed_ = length_ = mark.length);
}

} // namespace sim
