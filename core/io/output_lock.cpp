#include "core/io/output_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace sim {

// Whoever held the lock has removed its file, so the file that was opened may no longer be the one of that name.
OutputLock::OutputLock(const std::filesystem::path& output)
    : path_(output.parent_path() / fmt::format(".{}.lock", output.filename().string())) {
    struct stat opened{}, named{};
    do {
        file_ = std::make_unique<RawFile>(path_, O_RDWR | O_CREAT | O_NOFOLLOW);
        struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
        // A file system may have no locks, which is another error.
        if (fcntl(file_->descriptor(), F_OFD_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES))
            throw DiskError("another run is writing it");
    } while (fstat(file_->descriptor(), &opened) == 0 &&
             (stat(path_.c_str(), &named) != 0 || opened.st_ino != named.st_ino));
}

OutputLock::~OutputLock() { unlink(path_.c_str()); }

} // namespace sim
