// HDF5's own interface, for a file that is written through a `TransactionalFile`.
#pragma once

#include "core/io/transactional_file.hpp"

#include <string>
#include <utility>

namespace sim::hdf5 {

/// Owns an identifier of any kind.
class Handle {
public:
    Handle() = default;
    /// Throws DiskError if `id` is HDF5's code for a failure.
    explicit Handle(std::int64_t id);
    Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
    Handle& operator=(Handle&& other) noexcept {
        std::swap(id_, other.id_);
        return *this;
    }
    ~Handle();
    std::int64_t id() const { return id_; }

private:
    std::int64_t id_ = -1;
};

/// Where the values of a variable lie in its file.
struct Place {
    std::uint64_t offset;
    std::size_t value_bytes;
};

/// Returns the place of each contiguous variable, by its path. Throws DiskError.
std::map<std::string, Place> places_in(const std::filesystem::path& path);

struct GroupCopy {
    std::string path;
    std::map<std::string, double> numbers; ///< new values for attributes of the group
};

/// Copies a group within a file, which must not be open. Throws DiskError.
void copy_group(const std::filesystem::path& path, const std::string& group, std::span<const GroupCopy> copies);

/// An open HDF5 file. It and its variables throw DiskError.
class File {
public:
    explicit File(TransactionalFile& disk);
    std::int64_t id() const { return file_.id(); }
    bool commit(bool may_wait);
    bool has(const char* group) const;
    /// Writes an attribute as text of a fixed length, as NetCDF does.
    void replace_attribute(const char* name, const std::string& text) const;

private:
    TransactionalFile& disk_;
    Handle file_;
};

class Variable {
public:
    Variable(const File& file, const std::string& path);
    /// Returns the length of the first dimension.
    std::size_t length() const { return extent_[0]; }
    /// Takes packed values of the variable's own type. The first dimension grows where it must.
    void write(std::span<const std::size_t> start, std::span<const std::size_t> count, const void* values);
    /// These take all of a variable of doubles.
    void read_all(double* values) const;
    void write_all(const double* values) const;
    /// Changes the value of an existing attribute.
    void set(const char* attribute, double value) const;

private:
    Handle data_, type_;
    std::vector<std::size_t> extent_;
};

} // namespace sim::hdf5
