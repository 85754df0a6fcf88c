// An owner for netCDF-C's files, and its calls with their status checked.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace sim::netcdf {

struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

void check(int status);

/// For each thread but the first that works on files. netCDF-C probes with calls that fail, and has kept HDF5 from
/// printing those failures on that first thread alone.
void prepare_thread();

class File {
public:
    static File open(const std::filesystem::path& path);
    /// Creates a NetCDF-4 file, in place of any that is there.
    static File create(const std::filesystem::path& path);

    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    ~File();

    int id() const { return id_; }
    /// Unlike the destructor, this reports a failure.
    void close();

private:
    File() = default;
    int id_ = -1;
};

struct Dimension {
    std::string name;
    std::size_t size;
};

struct Variable {
    int group = -1, id = -1;

    static std::optional<Variable> find(int group, const std::string& name);
    static std::vector<Variable> all(int group);

    std::string name() const;
    int type() const;
    std::vector<Dimension> dimensions() const;
    /// Empty where the attribute is absent or of another kind.
    std::string text(const char* attribute) const;
    std::vector<double> numbers(const char* attribute) const;
    std::vector<double> read(std::span<const std::size_t> start, std::span<const std::size_t> count) const;

    /// As fixed-length text: ParaView takes time for a space axis where its units are a variable-length string.
    void set(const char* attribute, std::string_view value) const;
};

} // namespace sim::netcdf
