// The arithmetic that gives the batch library's bits. Every product that meets a sum does so in an
// explicit fused multiply-add, so a compiler that contracts expressions finds nothing to change.
#pragma once

#include "platform.hpp"

namespace lanesolve::detail {

template <class T> struct Real {
    static_assert(!is_same<T, T>, "lanesolve: the entries must be float or double");
};
template <> struct Real<float> {
    static constexpr float least_normal = 0x1p-126f, largest = 0x1.fffffep127f, shift = 0x1p32f;
    LANESOLVE_FN_ static float abs(float x) { return LANESOLVE_BUILTIN_(fabsf)(x); }
    LANESOLVE_FN_ static float fma(float x, float y, float z) {
        return LANESOLVE_BUILTIN_(fmaf)(x, y, z);
    }
    LANESOLVE_FN_ static float nan() { return bit_cast<float>(0x7fc00000u); }
};
template <> struct Real<double> {
    static constexpr double least_normal = 0x1p-1022, largest = 0x1.fffffffffffffp1023;
    static constexpr double shift = 0x1p64;
    LANESOLVE_FN_ static double abs(double x) { return LANESOLVE_BUILTIN_(fabs)(x); }
    LANESOLVE_FN_ static double fma(double x, double y, double z) {
        return LANESOLVE_BUILTIN_(fma)(x, y, z);
    }
    LANESOLVE_FN_ static double nan() { return bit_cast<double>(0x7ff8000000000000ull); }
};

template <class T> LANESOLVE_FN_ bool is_finite(T x) { return Real<T>::abs(x) <= Real<T>::largest; }

// a - l u, rounded once.
template <class T> LANESOLVE_FN_ T subtract_product(T a, T l, T u) {
    return Real<T>::fma(-l, u, a);
}

// Whether p or 1 / p is subnormal, zero or not finite.
template <class T> LANESOLVE_FN_ bool is_extreme(T p) {
    const T size = Real<T>::abs(p);
    return !((size >= Real<T>::least_normal) & (size <= 1 / Real<T>::least_normal));
}

// The status after step k: the first pivot that is zero or not finite decides it.
template <class T> LANESOLVE_FN_ int judge_pivot(int status, int k, T pivot) {
    if (LANESOLVE_RARE_(is_extreme(pivot)) && status == 0) {
        return pivot == 0 ? k + 1 : is_finite(pivot) ? 0 : -1;
    }
    return status;
}

// A pivot p, prepared for many divisions: v / p is computed as (v s) (1 / (p s)). The scale s is 1
// unless p is extreme.
template <class T> struct Divisor {
    T scale, reciprocal;

    LANESOLVE_FN_ static Divisor of(T p) {
        T scale = 1;
        if (LANESOLVE_RARE_(is_extreme(p))) {
            scale = Real<T>::abs(p) < 1 ? T(Real<T>::shift) : 1 / Real<T>::shift;
            p *= scale;
        }
        return {scale, 1 / p};
    }
    LANESOLVE_FN_ T divide(T v) const { return v * scale * reciprocal; }
};

} // namespace lanesolve::detail
