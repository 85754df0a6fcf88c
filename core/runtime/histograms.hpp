// The arrays from which the percentiles in time of one species are found.
#pragma once

#include "core/runtime/subdomain.hpp"
#include "core/scheme/percentiles.hpp"

namespace sim {

class Histograms {
public:
    explicit Histograms(Subdomain& subdomain);
    static std::size_t bytes(const Layout& layout);

    const Histogram& arrays() const { return arrays_; }
    void clear() const;

    std::vector<OwnedStore> bins, doubles;

private:
    const Subdomain& subdomain_;
    Histogram arrays_{};
};

} // namespace sim
