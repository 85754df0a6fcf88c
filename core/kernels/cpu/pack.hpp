// The numbers of several cells abreast, one in each lane of the processor's vectors. Each lane is rounded as a single
// double would be, so a cell's bits do not depend on its companions. See core/scheme/abreast.hpp.
#pragma once

#include "core/formula/functions.hpp"
#include "core/formula/slopes.hpp"
#include "core/kernels/cpu/exponential.hpp"
#include "core/scheme/abreast.hpp"

namespace sim::cpu {

#if defined(__AVX512F__)
constexpr int abreast = 8;
#elif defined(__AVX__)
constexpr int abreast = 4;
#else
constexpr int abreast = 2;
#endif

/// A condition in each cell.
struct Mask {
    using Lanes = long long __attribute__((vector_size(8 * abreast)));
    Lanes lanes; ///< -1 where it holds, and 0 elsewhere

    Mask() = default;
    SIM_POINT Mask(bool in_each) : lanes(Lanes{} - (in_each ? 1 : 0)) {} // NOLINT(*-explicit-*)
    SIM_POINT explicit Mask(Lanes compared) : lanes(compared) {}

    SIM_POINT bool operator[](int n) const { return lanes[n] != 0; }
    SIM_POINT void set(int n, bool holds) { lanes[n] = holds ? -1 : 0; }

    SIM_POINT friend Mask operator!(Mask a) { return Mask(~a.lanes); }
    SIM_POINT friend Mask operator&(Mask a, Mask b) { return Mask(a.lanes & b.lanes); }
    SIM_POINT friend Mask operator|(Mask a, Mask b) { return Mask(a.lanes | b.lanes); }
    SIM_POINT friend Mask operator!=(Mask a, Mask b) { return Mask(a.lanes ^ b.lanes); }
    SIM_POINT Mask& operator&=(Mask other) { return *this = *this & other; }
    SIM_POINT Mask& operator|=(Mask other) { return *this = *this | other; }

    SIM_POINT friend bool in_any(Mask condition) {
        long long any = 0;
        SIM_UNROLL
        for (int n = 0; n < abreast; ++n) any |= condition.lanes[n];
        return any != 0;
    }
    SIM_POINT friend bool in_all(Mask condition) { return !in_any(!condition); }
};

struct Pack {
    using Lanes = double __attribute__((vector_size(8 * abreast)));
    Lanes lanes;

    Pack() = default;
    SIM_POINT constexpr Pack(double in_each) : lanes(in_each - Lanes{}) {} // NOLINT(*-explicit-*)
    SIM_POINT explicit Pack(Lanes values) : lanes(values) {}
    SIM_POINT explicit Pack(Mask condition) : lanes(condition.lanes ? Pack(1).lanes : Lanes{}) {}

    SIM_POINT double operator[](int n) const { return lanes[n]; }

    /// Returns the pack of `value(n)`.
    template <class Value> SIM_POINT static Pack of(Value value) {
        Pack pack{};
        SIM_UNROLL
        for (int n = 0; n < abreast; ++n) pack.lanes[n] = value(n);
        return pack;
    }

    SIM_POINT friend Pack operator-(Pack a) { return Pack(-a.lanes); }
    SIM_POINT friend Pack operator+(Pack a, Pack b) { return Pack(a.lanes + b.lanes); }
    SIM_POINT friend Pack operator-(Pack a, Pack b) { return Pack(a.lanes - b.lanes); }
    SIM_POINT friend Pack operator*(Pack a, Pack b) { return Pack(a.lanes * b.lanes); }
    SIM_POINT friend Pack operator/(Pack a, Pack b) { return Pack(a.lanes / b.lanes); }
    SIM_POINT Pack& operator+=(Pack other) { return *this = *this + other; }
    SIM_POINT Pack& operator*=(Pack other) { return *this = *this * other; }
#define SIM_COMPARISON(sign)                                                                                           \
    SIM_POINT friend Mask operator sign(Pack a, Pack b) { return Mask(Mask::Lanes(a.lanes sign b.lanes)); }
    SIM_COMPARISON(<)
    SIM_COMPARISON(<=)
    SIM_COMPARISON(>)
    SIM_COMPARISON(>=)
    SIM_COMPARISON(==)
    SIM_COMPARISON(!=)

    SIM_POINT friend Pack fma(Pack a, Pack b, Pack c) {
#if __has_builtin(__builtin_elementwise_fma)
        return Pack(__builtin_elementwise_fma(a.lanes, b.lanes, c.lanes));
#elif defined(__AVX512F__) // <immintrin.h> would take as long to compile as a small mechanism
        constexpr int all_lanes = 0xff, usual_rounding = 4;
        return Pack(__builtin_ia32_vfmaddpd512_mask(a.lanes, b.lanes, c.lanes, all_lanes, usual_rounding));
#elif defined(__FMA__)
        return Pack(__builtin_ia32_vfmaddpd256(a.lanes, b.lanes, c.lanes));
#else
        return Pack::of([&](int n) { return ::fma(a[n], b[n], c[n]); });
#endif
    }

    SIM_POINT friend Pack fabs(Pack a) { return Pack(Pack::Lanes(Mask::Lanes(a.lanes) & __LONG_LONG_MAX__)); }
    SIM_POINT friend Pack min(Pack a, Pack b) { return Pack(a.lanes < b.lanes ? a.lanes : b.lanes); }
    SIM_POINT friend Pack max(Pack a, Pack b) { return Pack(a.lanes > b.lanes ? a.lanes : b.lanes); }
    SIM_POINT friend Mask is_finite(Pack a) { return a * 0 == 0; }

// The other functions take the cells in turn.
#define SIM_OF_ONE(name, function)                                                                                     \
    friend Pack name(Pack a) {                                                                                         \
        return Pack::of([&](int n) { return function(a[n]); });                                                        \
    }
#define SIM_OF_TWO(name, function)                                                                                     \
    friend Pack name(Pack a, Pack b) {                                                                                 \
        return Pack::of([&](int n) { return function(a[n], b[n]); });                                                  \
    }
#define SIM_SMOOTH(name, slope) SIM_OF_ONE(name, name)
    SIM_EACH_SLOPE(SIM_SMOOTH)
    SIM_OF_ONE(floor, ::floor)
    SIM_OF_ONE(ceil, ::ceil)
    SIM_OF_ONE(sign, formula::sign)
    SIM_OF_ONE(day_of_year, formula::day_of_year)
    SIM_OF_TWO(least, formula::least)
    SIM_OF_TWO(greatest, formula::greatest)
    SIM_OF_TWO(mod, formula::mod)
    SIM_OF_TWO(pow, ::pow)
    SIM_OF_TWO(atan2, ::atan2)
};

SIM_POINT Pack choose(Mask condition, Pack if_true, Pack if_false) {
    return Pack(condition.lanes < 0 ? if_true.lanes : if_false.lanes);
}

/// The places of the cells.
struct Cells {
    Cell at[abreast];
    SIM_POINT Cell operator[](int n) const { return at[n]; }
};

template <class Read> SIM_POINT Pack in_each_cell(const Cells& cells, Read read) {
    return Pack::of([&](int n) { return read(cells[n]); });
}

template <class Values> SIM_POINT auto first_where(Mask condition, const Values& values) {
    int n = 0;
    while (!condition[n]) ++n;
    return values[n];
}

} // namespace sim::cpu
