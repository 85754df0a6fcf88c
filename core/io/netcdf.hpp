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

/// The file is readable, but is not the kind of result that was expected.
struct NotAResult : Error {
    using Error::Error;
};

void check(int status);

/// A name as the library stores it, in Unicode's composed form.
std::string normalised(const std::string& name);

class File {
public:
    static File open(const std::filesystem::path& path);
    static File open_to_write(const std::filesystem::path& path);
    /// Creates a NetCDF-4 file, in place of any that is there.
    static File create(const std::filesystem::path& path);
    /// Creates one that is never stored.
    static File in_memory();

    File(File&& other) noexcept;

    ~File();

    int id() const { return id_; }
    /// Whether this program wrote it.
    bool is_a_result() const;
    /// Throws where a file of the classic formats is shorter than its header says. The library would read zeros there.
    void check_length() const;
    /// Unlike the destructor, this reports a failure.
    void close();

private:
    File() = default;
    int id_ = -1;
    std::filesystem::path path_;
    std::uintmax_t least_length_ = 0;
};

/// Opens a result. Throws if this program did not write it, if its format is later than `latest`, or if `of_a_sweep`
/// does not match it.
File open_result(const std::filesystem::path& path, int latest, std::optional<bool> of_a_sweep = {});

/// Returns the name and the id of each subgroup, in the order of their creation.
std::vector<std::pair<std::string, int>> groups_in(int parent);

/// The id of the `Variable` through which a group's own attributes are reached.
constexpr int of_the_group = -1;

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
    /// These two return an empty value if the attribute is absent or of another type.
    std::string text(const char* attribute) const;
    std::vector<double> numbers(const char* attribute) const;
    std::vector<double> read(std::span<const std::size_t> start, std::span<const std::size_t> count) const;
    std::vector<double> read_all() const;
    std::vector<std::string> read_texts() const;

    /// Writes fixed-length text. ParaView takes time for a space axis if its units are a variable-length string.
    void set(const char* attribute, std::string_view value) const;
};

} // namespace sim::netcdf
