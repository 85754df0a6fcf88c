#include "core/io/netcdf.hpp"

#include "core/base/io_library_lock.hpp"
#include "core/base/text.hpp"
#include "core/io/classic.hpp"

#include <fmt/format.h>
#include <netcdf.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <numeric>
#include <utility>

namespace sim::netcdf {

static_assert(of_the_group == NC_GLOBAL);

namespace {

/// The library fetches what looks like a URL, and turns backslashes into slashes.
std::filesystem::path plain(const std::filesystem::path& path) {
    std::filesystem::path whole = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    if (whole.string().find('\\') != std::string::npos) throw Error("NetCDF takes no path with a backslash in it");
    return whole;
}

} // namespace

void check(int status) {
    if (status != NC_NOERR) throw Error(nc_strerror(status));
}

// The library does not offer this by itself, so a file in memory takes the name.
std::string normalised(const std::string& name) {
    if (std::ranges::all_of(name, [](unsigned char c) { return c < 0x80; })) return name;
    int file = -1, dimension = -1;
    std::array<char, NC_MAX_NAME + 1> text{};
    check(nc_create("name", NC_DISKLESS, &file));
    int status = nc_def_dim(file, name.c_str(), 1, &dimension);
    if (status == NC_NOERR) status = nc_inq_dimname(file, dimension, text.data());
    nc_close(file);
    check(status);
    return text.data();
}

File File::open(const std::filesystem::path& path) {
    File file;
    int id = -1;
    file.path_ = plain(path);
    const int status = nc_open(file.path_.c_str(), NC_NOWRITE, &id);
    if (status == NC_ENOTNC) throw NotAResult("it is not a NetCDF file");
    if (status < 0 || status == EINVAL)
        throw Error(fmt::format("it is truncated or corrupt ({})", nc_strerror(status)));
    check(status);
    file.id_ = id;
    file.least_length_ = classic_length(file.path_);
    file.check_length();
    return file;
}

File File::open_to_write(const std::filesystem::path& path) {
    File file;
    int id = -1;
    check(nc_open(plain(path).c_str(), NC_WRITE, &id));
    file.id_ = id;
    return file;
}

File File::create(const std::filesystem::path& path) {
    File file;
    int id = -1;
    check(nc_create(plain(path).c_str(), NC_NETCDF4 | NC_CLOBBER, &id));
    file.id_ = id;
    return file;
}

// HDF5 tells open files apart by their names.
File File::in_memory() {
    static std::atomic<unsigned long long> count = 0;
    File file;
    int id = -1;
    check(nc_create(fmt::format("/dev/null/{}", count++).c_str(), NC_NETCDF4 | NC_DISKLESS, &id));
    file.id_ = id;
    return file;
}

File::File(File&& other) noexcept
    : id_(std::exchange(other.id_, -1)), path_(std::move(other.path_)), least_length_(other.least_length_) {}

File::~File() {
    const IoLibraryLock lock;
    if (id_ >= 0) nc_close(id_);
}

bool File::is_a_result() const { return !Variable{id_, of_the_group}.text("sim_version").empty(); }

void File::check_length() const {
    std::error_code gone; // an open file can still be read
    if (const std::uintmax_t length = std::filesystem::file_size(path_, gone); !gone && length < least_length_)
        throw Error(fmt::format("it is truncated: it has {} of its {} bytes", length, least_length_));
}

void File::close() { check(nc_close(std::exchange(id_, -1))); }

File open_result(const std::filesystem::path& path, int latest, std::optional<bool> of_a_sweep) {
    File file = File::open(path);
    if (!file.is_a_result()) throw NotAResult("it is no result of sim");
    for (const double version : Variable{file.id(), of_the_group}.numbers("format_version"))
        if (version > latest) throw Error(fmt::format("it has the format {}, of a later release", version));
    if (Variable{file.id(), of_the_group}.text("scenarios").empty() == of_a_sweep)
        throw NotAResult(of_a_sweep.value_or(false)
                             ? "it is the result of a single run"
                             : "it is the result of a sweep, and this takes that of a single run");
    return file;
}

std::vector<std::pair<std::string, int>> groups_in(int parent) {
    int count = 0;
    check(nc_inq_grps(parent, &count, nullptr));
    std::vector<int> ids(static_cast<std::size_t>(count));
    check(nc_inq_grps(parent, nullptr, ids.data()));
    std::vector<std::pair<std::string, int>> groups;
    for (const int id : ids) {
        std::array<char, NC_MAX_NAME + 1> name{};
        check(nc_inq_grpname(id, name.data()));
        groups.emplace_back(name.data(), id);
    }
    return groups;
}

std::optional<Variable> Variable::find(int group, const std::string& name) {
    Variable variable{group};
    return nc_inq_varid(group, name.c_str(), &variable.id) == NC_NOERR ? std::optional(variable) : std::nullopt;
}

std::vector<Variable> Variable::all(int group) {
    int count = 0;
    check(nc_inq_nvars(group, &count));
    std::vector<Variable> variables;
    variables.reserve(static_cast<std::size_t>(count));
    for (int id = 0; id < count; ++id) variables.push_back({group, id});
    return variables;
}

std::string Variable::name() const {
    std::array<char, NC_MAX_NAME + 1> text{};
    check(nc_inq_varname(group, id, text.data()));
    return text.data();
}

int Variable::type() const {
    nc_type type = NC_NAT;
    check(nc_inq_vartype(group, id, &type));
    return type;
}

std::vector<Dimension> Variable::dimensions() const {
    int rank = 0;
    check(nc_inq_varndims(group, id, &rank));
    std::vector<int> ids(static_cast<std::size_t>(rank));
    check(nc_inq_vardimid(group, id, ids.data()));
    std::vector<Dimension> dimensions;
    for (const int dimension : ids) {
        std::array<char, NC_MAX_NAME + 1> text{};
        std::size_t size = 0;
        check(nc_inq_dim(group, dimension, text.data(), &size));
        dimensions.push_back({text.data(), size});
    }
    return dimensions;
}

std::string Variable::text(const char* attribute) const {
    nc_type kind = NC_NAT;
    std::size_t length = 0;
    if (nc_inq_att(group, id, attribute, &kind, &length) != NC_NOERR) return {};
    std::string value;
    if (kind == NC_CHAR) {
        value.resize(length);
        check(nc_get_att_text(group, id, attribute, value.data()));
    } else if (kind == NC_STRING && length == 1) {
        char* held = nullptr;
        check(nc_get_att_string(group, id, attribute, &held));
        value = held != nullptr ? held : "";
        nc_free_string(1, &held);
    }
    return std::string(trimmed(value));
}

std::vector<double> Variable::numbers(const char* attribute) const {
    nc_type kind = NC_NAT;
    std::size_t length = 0;
    if (nc_inq_att(group, id, attribute, &kind, &length) != NC_NOERR) return {};
    std::vector<double> values(length);
    if (nc_get_att_double(group, id, attribute, values.data()) != NC_NOERR)
        throw Error("the attribute " + std::string(attribute) + " of " + name() + " is not a number");
    return values;
}

std::vector<double> Variable::read(std::span<const std::size_t> start, std::span<const std::size_t> count) const {
    std::vector<double> values(std::accumulate(count.begin(), count.end(), std::size_t{1}, std::multiplies()));
    const int status = nc_get_vara_double(group, id, start.data(), count.data(), values.data());
    if (status == NC_EHDFERR) throw Error(fmt::format("its variable '{}' is truncated or corrupt", name()));
    check(status);
    return values;
}

std::vector<std::string> Variable::read_texts() const {
    std::vector<char*> owned(dimensions().at(0).size);
    check(nc_get_var_string(group, id, owned.data()));
    std::vector<std::string> texts(owned.begin(), owned.end());
    nc_free_string(owned.size(), owned.data());
    return texts;
}

std::vector<double> Variable::read_all() const {
    std::vector<std::size_t> count;
    for (const Dimension& dimension : dimensions()) count.push_back(dimension.size);
    return read(std::vector<std::size_t>(count.size()), count);
}

void Variable::set(const char* attribute, std::string_view value) const {
    check(nc_put_att_text(group, id, attribute, value.size(), value.data()));
}

} // namespace sim::netcdf
