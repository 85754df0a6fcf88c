#include "core/io/netcdf.hpp"

#include "core/text.hpp"

#include <H5Epublic.h>
#include <netcdf.h>

#include <array>
#include <numeric>
#include <utility>

namespace sim::netcdf {

void check(int status) {
    if (status != NC_NOERR) throw Error(nc_strerror(status));
}

void prepare_thread() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

// Paths are made absolute, because the library fetches what looks like a URL.
File File::open(const std::filesystem::path& path) {
    File file;
    int id = -1;
    check(nc_open(std::filesystem::absolute(path).lexically_normal().c_str(), NC_NOWRITE, &id));
    file.id_ = id;
    return file;
}

File File::create(const std::filesystem::path& path) {
    File file;
    int id = -1;
    check(nc_create(std::filesystem::weakly_canonical(std::filesystem::absolute(path)).c_str(), NC_NETCDF4 | NC_CLOBBER,
                    &id));
    file.id_ = id;
    return file;
}

File::File(File&& other) noexcept : id_(std::exchange(other.id_, -1)) {}

File& File::operator=(File&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
}

File::~File() {
    if (id_ >= 0) nc_close(id_);
}

void File::close() { check(nc_close(std::exchange(id_, -1))); }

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
    check(nc_get_vara_double(group, id, start.data(), count.data(), values.data()));
    return values;
}

void Variable::set(const char* attribute, std::string_view value) const {
    check(nc_put_att_text(group, id, attribute, value.size(), value.data()));
}

} // namespace sim::netcdf
