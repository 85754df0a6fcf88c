// Percentiles in time, from a histogram in each cell of how long it has had each value. Values are taken to be linear
// in time between two steps.
//
// The bins widen in proportion to the value, and those that are kept lie just below the largest that the cell has had.
// So no range need be known beforehand. Each sign has fine bins, and coarse ones that reach much further down.
#pragma once

#include "core/base/arrays.hpp"

namespace sim {

/// A run of bins. That of the magnitude m has the number ⌊per_octave × log2 m⌋, and takes the place of the bin that is
/// `count` below it.
struct BinRing {
    int first, count;
    double per_octave;

    SIM_POINT int bin_of(double magnitude) const { return static_cast<int>(floor(per_octave * log2(magnitude))); }
    SIM_POINT double lower_edge(int bin) const { return exp2(bin / per_octave); }
    SIM_POINT int place_of(int bin) const { return first + (bin % count + count) % count; }
};

/// The histograms of one species.
struct Histogram {
    static constexpr int bin_count = 400;
    static constexpr double tolerance = 0.0195; ///< of a percentile that lies in a fine bin

    const Array* bins; ///< seconds, in single precision
    Array least, most, previous;
    Array lost[2]; ///< what rounding has kept from the fine and from the coarse bins so far

    /// Adds the value `c`, which comes `elapsed` seconds after the previous one and `since` seconds after the first.
    SIM_POINT void observe(Cell at, double c, double elapsed, double since) const {
        const double low = of(least, at), high = of(most, at), before = of(previous, at);
        if (c == low && c == high) return;
        if (c < low) of(least, at) = c;
        if (c > high) of(most, at) = c;
        of(previous, at) = c;
        if (low > high) return;
        for (int n = 0; n < 4; ++n) {
            const double sign = n < 2 ? 1 : -1, peak = n < 2 ? high : -low, new_peak = larger(peak, sign * c);
            if (new_peak < tiny) continue;
            const BinRing ring = ring_of(n);
            const int top = ring.bin_of(new_peak);
            if (peak >= tiny && new_peak > peak)
                for (int bin = ring.bin_of(peak) + 1, end = bin + ring.count; bin <= top && bin < end; ++bin)
                    seconds_in(ring, bin, at) = 0;
            double& carried = of(lost[n % 2], at);
            // A cell that has had only one value has not been written, nor even computed if it lay in clean water.
            if (low == high) spread(ring, top, at, sign * before, sign * before, since - elapsed, carried);
            spread(ring, top, at, sign * before, sign * c, elapsed, carried);
        }
    }

    /// Returns the value that the cell has been below for a `share` of the `seconds` that it has been observed.
    SIM_POINT double percentile(Cell at, double share, double seconds) const {
        const double low = of(least, at), high = of(most, at);
        if (low == high) return low;
        for (int n = 0; n < 4; ++n) {
            const double sign = n < 2 ? 1 : -1, peak = n < 2 ? high : -low, floor = n < 2 ? low : -high;
            if (peak < tiny) continue;
            const BinRing ring = ring_of(n);
            double left = (n < 2 ? 1 - share : share) * seconds * (1 - 1e-9), above = 0;
            for (int bin = ring.bin_of(peak), end = bin - ring.count; bin > end; --bin) {
                const double within = seconds_in(ring, bin, at);
                if (within > 0 && within >= left) {
                    const bool is_even = bin - 1 > end && within < 1.5 * smaller(above, seconds_in(ring, bin - 1, at));
                    return sign * between(larger(ring.lower_edge(bin), floor), smaller(ring.lower_edge(bin + 1), peak),
                                          1 - left / within, n % 2 == 0 && !is_even);
                }
                above = within;
                left -= within;
            }
        }
        return larger(low, smaller(0, high));
    }

private:
    static constexpr double tiny = 1e-100; ///< a smaller magnitude counts as zero

    SIM_POINT static double larger(double a, double b) { return a > b ? a : b; }
    SIM_POINT static double smaller(double a, double b) { return a < b ? a : b; }
    SIM_POINT static double& of(const Array& array, Cell at) { return *array.address<double>(at); }
    /// The fine and the coarse bins of positive values, and those of negative ones.
    SIM_POINT static BinRing ring_of(int n) {
        if (n < 2) return n == 0 ? BinRing{0, 256, 20} : BinRing{256, 40, 1};
        return n == 2 ? BinRing{296, 80, 20} : BinRing{376, 24, 1};
    }
    SIM_POINT float& seconds_in(const BinRing& ring, int bin, Cell at) const {
        return *bins[ring.place_of(bin)].address<float>(at);
    }

    /// A bin that is fuller than its neighbours may have all its time at one value. The result then `stays_near` both
    /// ends.
    SIM_POINT static double between(double lower, double upper, double share, bool stays_near) {
        const double linear = lower + share * (upper - lower);
        return stays_near ? smaller(larger(linear, upper * (1 - tolerance)), lower * (1 + tolerance)) : linear;
    }

    /// Shares `seconds` among the bins between two values. Those below the ring are left out.
    SIM_POINT void spread(const BinRing& ring, int top, Cell at, double from, double to, double seconds,
                          double& carried) const {
        const double low = smaller(from, to), high = larger(from, to);
        if (high < tiny || seconds <= 0) return;
        const int bottom = top - ring.count + 1, last = low < tiny ? bottom - 1 : ring.bin_of(low);
        double upper = high;
        for (int bin = ring.bin_of(high); bin >= bottom && bin >= last; --bin) {
            const double lower = bin == last ? low : smaller(larger(ring.lower_edge(bin), low), upper);
            float& kept = seconds_in(ring, bin, at);
            const double sum = kept + carried + (high == low ? seconds : seconds * (upper - lower) / (high - low));
            kept = static_cast<float>(larger(sum, 0));
            carried = sum - kept;
            upper = lower;
        }
    }
};

} // namespace sim
