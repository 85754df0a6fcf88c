#include "core/io/classic.hpp"

#include <algorithm>
#include <fstream>
#include <vector>

namespace sim::netcdf {
namespace {

using Size = std::uintmax_t;

Size padded(Size bytes) { return (bytes + 3) / 4 * 4; }

/// Past the end of the file every number is 0.
class Header {
public:
    explicit Header(const std::filesystem::path& path) : stream_(path, std::ios::binary) {
        constexpr Size cdf = 0x434446;
        version = number(3) == cdf ? number(1) : 0;
    }

    Size version = 0, position = 0;

    Size number(int bytes) {
        Size value = 0;
        for (int n = 0; n < bytes; ++n, ++position) value = value << 8U | static_cast<Size>(std::max(stream_.get(), 0));
        return value;
    }
    Size count() { return number(version == 5 ? 8 : 4); }
    Size value_bytes() {
        constexpr Size by_type[] = {0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
        return by_type[number(4) % std::size(by_type)];
    }
    /// A seek would drop the stream's buffer, and a header has thousands of short things to skip.
    void skip(Size bytes) {
        position += padded(bytes);
        stream_.ignore(static_cast<std::streamsize>(padded(bytes)));
    }

    /// Calls `read()` after the name of each entry of a list.
    template <class Read> void each_entry(Read read) {
        number(4);
        for (Size left = count(); left > 0 && stream_.good(); --left) {
            skip(count());
            read();
        }
    }
    void skip_attributes() {
        each_entry([&] {
            const Size bytes = value_bytes();
            skip(bytes * count());
        });
    }

private:
    std::ifstream stream_;
};

} // namespace

Size classic_length(const std::filesystem::path& path) {
    Header header(path);
    if (header.version == 0) return 0;
    const Size records = header.count();
    std::vector<Size> dimensions; // 0 for that of the records
    header.each_entry([&] { dimensions.push_back(header.count()); });
    header.skip_attributes();

    Size end = 0, end_of_first_record = 0;
    std::vector<Size> in_a_record;
    header.each_entry([&] {
        Size bytes = 1;
        bool has_records = false;
        for (Size rank = std::min<Size>(header.count(), 1024); rank > 0; --rank) {
            const Size which = header.count(), size = which < dimensions.size() ? dimensions[which] : 1;
            has_records |= size == 0;
            bytes *= std::max<Size>(size, 1);
        }
        header.skip_attributes();
        bytes *= header.value_bytes();
        header.count();
        Size& last = has_records ? end_of_first_record : end;
        last = std::max(last, header.number(header.version == 1 ? 4 : 8) + bytes);
        if (has_records) in_a_record.push_back(bytes);
    });

    Size stride = 0;
    for (const Size bytes : in_a_record) stride += in_a_record.size() == 1 ? bytes : padded(bytes);
    return std::max({header.position, end, records > 0 ? end_of_first_record + (records - 1) * stride : 0});
}

} // namespace sim::netcdf
