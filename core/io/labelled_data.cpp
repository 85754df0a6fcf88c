#include "core/io/labelled_data.hpp"

#include <netcdf.h>

namespace sim::netcdf {

File header_of(const LabelledData& data) {
    File file = File::in_memory();
    std::map<std::string, int> known;
    for (const LabelledVariable& given : data.variables) {
        std::vector<int> dimensions;
        std::size_t count = 1;
        for (const auto& [name, size] : given.dimensions) {
            const auto [entry, is_new] = known.try_emplace(name, -1);
            if (is_new) check(nc_def_dim(file.id(), name.c_str(), size, &entry->second));
            dimensions.push_back(entry->second);
            count *= size;
        }
        if (!given.values.empty() && given.values.size() != count)
            throw Error(given.name + " has too few or too many values");
        Variable variable{file.id()};
        check(nc_def_var(file.id(), given.name.c_str(), given.is_single ? NC_FLOAT : NC_DOUBLE,
                         static_cast<int>(dimensions.size()), dimensions.data(), &variable.id));
        for (const auto& [name, text] : given.texts) variable.set(name.c_str(), text);
        for (const auto& [name, numbers] : given.numbers)
            check(nc_put_att_double(file.id(), variable.id, name.c_str(),
                                    name == "_FillValue" ? variable.type() : NC_DOUBLE, numbers.size(),
                                    numbers.data()));
        if (!given.values.empty()) check(nc_put_var_double(file.id(), variable.id, given.values.data()));
    }
    return file;
}

} // namespace sim::netcdf
