#include "core/io/hdf5.hpp"

#include <hdf5.h>
#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

#include <algorithm>

namespace sim::hdf5 {
namespace {

template <class Result> Result checked(Result result) {
    if (result < 0) throw DiskError("HDF5 cannot follow its structure");
    return result;
}

/// A file driver, in HDF5's terms, that hands everything to a `TransactionalFile`.
struct Driver : H5FD_t {
    TransactionalFile* disk;
    haddr_t allocated;
};

H5FD_class_t driver_class() {
    H5FD_class_t table{};
#ifdef H5FD_CLASS_VERSION
    table.version = H5FD_CLASS_VERSION;
    table.value = H5_VFD_RESERVED + 7;
#endif
    table.name = "sim";
    table.maxaddr = haddr_t{1} << 62U;
    table.fc_degree = H5F_CLOSE_WEAK;
    table.fapl_size = sizeof(void*);
    // NOLINTBEGIN(cppcoreguidelines-owning-memory,cppcoreguidelines-pro-type-static-cast-downcast)
    table.open = [](const char*, unsigned, hid_t access, haddr_t) -> H5FD_t* {
        return new Driver{{}, *static_cast<TransactionalFile* const*>(H5Pget_driver_info(access)), 0};
    };
    table.close = [](H5FD_t* file) {
        delete static_cast<Driver*>(file);
        return 0;
    };
    table.query = [](const H5FD_t*, unsigned long* features) {
        *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_AGGREGATE_SMALLDATA;
        return 0;
    };
    table.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return static_cast<const Driver*>(file)->allocated; };
    table.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
        static_cast<Driver*>(file)->allocated = end;
        return 0;
    };
    table.get_eof = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t {
        return static_cast<const Driver*>(file)->disk->length();
    };
    table.read = [](H5FD_t* file, H5FD_mem_t, hid_t, haddr_t at, std::size_t count, void* bytes) {
        static_cast<Driver*>(file)->disk->read(at, {static_cast<char*>(bytes), count});
        return 0;
    };
    table.write = [](H5FD_t* file, H5FD_mem_t kind, hid_t, haddr_t at, std::size_t count, const void* bytes) {
        static_cast<Driver*>(file)->disk->write(at, {static_cast<const char*>(bytes), count}, kind == H5FD_MEM_DRAW);
        return 0;
    };
    table.truncate = [](H5FD_t* file, hid_t, hbool_t) {
        static_cast<Driver*>(file)->disk->grow_to(static_cast<Driver*>(file)->allocated);
        return 0;
    };
    // NOLINTEND(cppcoreguidelines-owning-memory,cppcoreguidelines-pro-type-static-cast-downcast)
    const H5FD_mem_t data_apart[] = H5FD_FLMAP_DICHOTOMY;
    std::ranges::copy(data_apart, table.fl_map);
    return table;
}

std::vector<hsize_t> sizes(std::span<const std::size_t> values) { return {values.begin(), values.end()}; }

} // namespace

Handle::Handle(std::int64_t id) : id_(checked(id)) {}

Handle::~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
}

std::map<std::string, Place> places_in(const std::filesystem::path& path) {
    const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
    std::vector<std::string> names;
    const auto note = [](hid_t, const char* name, const H5L_info_t*, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(name);
        return 0;
    };
    checked(H5Lvisit(file.id(), H5_INDEX_NAME, H5_ITER_NATIVE, note, &names));
    std::map<std::string, Place> places;
    for (const std::string& name : names) {
        const Handle object(H5Oopen(file.id(), name.c_str(), H5P_DEFAULT));
        if (H5Iget_type(object.id()) != H5I_DATASET) continue;
        if (const haddr_t offset = H5Dget_offset(object.id()); offset != HADDR_UNDEF)
            places[name] = {offset, H5Tget_size(Handle(H5Dget_type(object.id())).id())};
    }
    return places;
}

void copy_group(const std::filesystem::path& path, const std::string& group, std::span<const GroupCopy> copies) {
    const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
    for (const auto& [name, numbers] : copies) {
        checked(H5Ocopy(file.id(), group.c_str(), file.id(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT));
        const Handle copy(H5Gopen2(file.id(), name.c_str(), H5P_DEFAULT));
        for (const auto& [attribute, value] : numbers)
            checked(
                H5Awrite(Handle(H5Aopen(copy.id(), attribute.c_str(), H5P_DEFAULT)).id(), H5T_NATIVE_DOUBLE, &value));
    }
    checked(H5Fflush(file.id(), H5F_SCOPE_LOCAL));
}

File::File(TransactionalFile& disk) : disk_(disk) {
    static const H5FD_class_t table = driver_class();
    static const hid_t driver = checked(H5FDregister(&table));
    const Handle access(H5Pcreate(H5P_FILE_ACCESS));
    TransactionalFile* const pointer = &disk;
    checked(H5Pset_driver(access.id(), driver, static_cast<const void*>(&pointer)));
    file_ = Handle(H5Fopen("result", H5F_ACC_RDWR, access.id()));
}

bool File::commit(bool may_wait) {
    const herr_t status = H5Fflush(id(), H5F_SCOPE_LOCAL);
    disk_.check();
    checked(status);
    return disk_.commit(may_wait);
}

bool File::has(const char* group) const { return checked(H5Lexists(id(), group, H5P_DEFAULT)) > 0; }

void File::replace_attribute(const char* name, const std::string& text) const {
    const Handle type(H5Tcopy(H5T_C_S1)), space(H5Screate(H5S_SCALAR));
    checked(H5Tset_size(type.id(), text.size()));
    if (checked(H5Aexists(id(), name)) > 0) checked(H5Adelete(id(), name));
    const Handle attribute(H5Acreate2(id(), name, type.id(), space.id(), H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Awrite(attribute.id(), type.id(), text.data()));
}

// With no cache, a chunk goes from the caller's memory straight to the disk.
Variable::Variable(const File& file, const std::string& path) {
    const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
    checked(H5Pset_chunk_cache(access.id(), 0, 0, 1));
    data_ = Handle(H5Dopen2(file.id(), path.c_str(), access.id()));
    type_ = Handle(H5Dget_type(data_.id()));
    std::vector<hsize_t> extent(H5S_MAX_RANK);
    const int rank = checked(H5Sget_simple_extent_dims(Handle(H5Dget_space(data_.id())).id(), extent.data(), nullptr));
    extent_.assign(extent.begin(), extent.begin() + rank);
}

void Variable::write(std::span<const std::size_t> start, std::span<const std::size_t> count, const void* values) {
    if (start[0] + count[0] > extent_[0]) {
        extent_[0] = start[0] + count[0];
        checked(H5Dset_extent(data_.id(), sizes(extent_).data()));
    }
    const Handle there(H5Dget_space(data_.id())),
        here(H5Screate_simple(static_cast<int>(count.size()), sizes(count).data(), nullptr));
    checked(
        H5Sselect_hyperslab(there.id(), H5S_SELECT_SET, sizes(start).data(), nullptr, sizes(count).data(), nullptr));
    checked(H5Dwrite(data_.id(), type_.id(), here.id(), there.id(), H5P_DEFAULT, values));
}

void Variable::read_all(double* values) const {
    checked(H5Dread(data_.id(), H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

void Variable::write_all(const double* values) const {
    checked(H5Dwrite(data_.id(), H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

void Variable::set(const char* attribute, double value) const {
    checked(H5Awrite(Handle(H5Aopen(data_.id(), attribute, H5P_DEFAULT)).id(), H5T_NATIVE_DOUBLE, &value));
}

} // namespace sim::hdf5
