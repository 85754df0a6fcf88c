// The derivatives of the smooth functions of one argument `a`, whose value is `f`. They serve both for formulas and for
// dual numbers.
#pragma once

// clang-format off
#define SIM_EACH_SLOPE(entry)                                                                                          \
    entry(sqrt, 0.5 / f)                                                                                               \
    entry(exp, f)                                                                                                      \
    entry(log, 1 / a)                                                                                                  \
    entry(log10, 0.4342944819032518 / a)                                                                               \
    entry(sin, cos(a))                                                                                                 \
    entry(cos, -sin(a))                                                                                                \
    entry(tan, 1 + f * f)                                                                                              \
    entry(asin, 1 / sqrt(1 - a * a))                                                                                   \
    entry(acos, -1 / sqrt(1 - a * a))                                                                                  \
    entry(atan, 1 / (1 + a * a))                                                                                       \
    entry(sinh, cosh(a))                                                                                               \
    entry(cosh, sinh(a))                                                                                               \
    entry(tanh, 1 - f * f)                                                                                             \
    entry(erf, 1.1283791670955126 * exp(-(a * a)))                                                                     \
    entry(erfc, -1.1283791670955126 * exp(-(a * a)))
// clang-format on
