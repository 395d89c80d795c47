// What the compiler is compiling for, and the few things that each compiler spells differently.
// Code for a GPU uses no standard header, since NVRTC has none.
//
//   LANESOLVE_CPU_, LANESOLVE_NVPTX_, LANESOLVE_AMDGCN_   whose primitives this pass can use
//   LANESOLVE_REFUSAL_                                    why it cannot deduce a barrier, if so
#pragma once

#include "messages.hpp"

// clang's host pass for CUDA or HIP also defines the GPU's macros, so it is recognised first.
#if (defined(__CUDA__) && !defined(__CUDA_ARCH__)) ||                                              \
    (defined(__HIP__) && !defined(__HIP_DEVICE_COMPILE__))
#define LANESOLVE_CPU_
#elif defined(__ACPP_ENABLE_LLVM_SSCP_TARGET__) || defined(__HIPSYCL_ENABLE_LLVM_SSCP_TARGET__)
#define LANESOLVE_REFUSAL_ LANESOLVE_GENERIC_
#elif defined(__SPIRV__) || defined(__SPIR__)
#define LANESOLVE_REFUSAL_ LANESOLVE_SPIRV_
#elif defined(__NVCOMPILER_STDPAR_OPENACC_GPU) ||                                                  \
    ((defined(__NVCOMPILER_OPENMP_GPU) || defined(__NVCOMPILER_OPENACC_GPU)) &&                    \
     !defined(_NVHPC_CUDA))
#define LANESOLVE_REFUSAL_ LANESOLVE_NVCXX_
#elif defined(_NVHPC_CUDA)
#define LANESOLVE_CPU_
#define LANESOLVE_NVPTX_
#elif !defined(__clang__) && (defined(__nvptx__) || defined(__AMDGCN__))
#define LANESOLVE_REFUSAL_ LANESOLVE_GCC_OFFLOAD_
#elif defined(__AMDGCN__)
#define LANESOLVE_AMDGCN_
#elif defined(__NVPTX__) || defined(__CUDA_ARCH__)
#define LANESOLVE_NVPTX_
#else
#define LANESOLVE_CPU_
#endif

#if defined(LANESOLVE_NVPTX_) &&                                                                   \
    ((defined(__CUDA_ARCH__) && __CUDA_ARCH__ > 0 && __CUDA_ARCH__ < 700) ||                       \
     (defined(__SYCL_CUDA_ARCH__) && __SYCL_CUDA_ARCH__ < 700) ||                                  \
     (defined(__NVCOMPILER_CUDA_ARCH__) && __NVCOMPILER_CUDA_ARCH__ < 700))
#define LANESOLVE_REFUSAL_ LANESOLVE_PRE_VOLTA_
#endif

// GCC preprocesses once, for the host, and may send that code to a GPU later. Its optimiser then
// turns this question into a constant.
#if defined(LANESOLVE_CPU_) && defined(_OPENMP) && defined(__OPTIMIZE__) && !defined(__clang__) && \
    !defined(__NVCOMPILER) && !defined(__NVCC__)
#define LANESOLVE_MAY_OFFLOAD_
#define LANESOLVE_IS_OFFLOADED_ __builtin_acc_on_device(/* acc_device_not_host */ 4)
#else
#define LANESOLVE_IS_OFFLOADED_ false
#endif

// Runs the statement for the side that the code is on. nvc++ compiles both sides in one pass.
#if defined(LANESOLVE_CPU_) && defined(LANESOLVE_NVPTX_)
#include <nv/target>
#define LANESOLVE_GPU_OR_CPU_(gpu, cpu) NV_IF_ELSE_TARGET(NV_IS_DEVICE, (gpu;), (cpu;))
#elif defined(LANESOLVE_NVPTX_) || defined(LANESOLVE_AMDGCN_)
#define LANESOLVE_GPU_OR_CPU_(gpu, cpu) gpu
#elif defined(LANESOLVE_CPU_)
#define LANESOLVE_GPU_OR_CPU_(gpu, cpu) cpu
#else
#define LANESOLVE_GPU_OR_CPU_(gpu, cpu)
#endif

// The whole solver is inlined, since an array stays in registers only if no call takes its address.
// clang's `flatten` goes one call deep, so every function has it. GCC's goes all the way down, but
// not through a function that is always inlined, so only the outermost one has it.
#if defined(__CUDACC_RTC__) || defined(_NVHPC_CUDA) || (defined(__NVCC__) && defined(__CUDA_ARCH__))
#define LANESOLVE_FN_ __host__ __device__ __forceinline__
#elif defined(__NVCC__)
#define LANESOLVE_FN_ __host__ __device__ inline
#elif defined(__CUDA__) || defined(__HIP__)
#define LANESOLVE_FN_ __attribute__((host, device, always_inline, flatten)) inline
#elif defined(__clang__) && defined(__OPTIMIZE__)
#define LANESOLVE_FN_ __attribute__((always_inline, flatten)) inline
#else
#define LANESOLVE_FN_ inline
#endif

// NVIDIA's compiler knows the C library's functions by their plain names.
#if defined(__CUDA_ARCH__) && (defined(__NVCC__) || defined(__CUDACC_RTC__))
#define LANESOLVE_BUILTIN_(name) ::name
#else
#define LANESOLVE_BUILTIN_(name) __builtin_##name
#endif

#define LANESOLVE_RARE_(condition) __builtin_expect(bool(condition), 0)

// Every x86-64 CPU since 2013 has a fused multiply-add, but compilers do not assume so, and call
// the C library for each one. The solver is then compiled a second time, for CPUs that have it.
#if defined(LANESOLVE_CPU_) && defined(__x86_64__) && !defined(__FMA__) &&                         \
    defined(__OPTIMIZE__) && !defined(__NVCOMPILER) && !defined(_OPENACC)
#ifndef LANESOLVE_MAY_OFFLOAD_
#define LANESOLVE_HAS_FMA_ __builtin_cpu_supports("fma")
#elif __has_include(<sys/platform/x86.h>)
// The builtin reads a variable that GCC cannot offload.
#include <sys/platform/x86.h>
#define LANESOLVE_HAS_FMA_ (LANESOLVE_IS_OFFLOADED_ || CPU_FEATURE_ACTIVE(FMA))
#endif
#endif

namespace lanesolve::detail {

#ifdef LANESOLVE_CPU_
constexpr bool is_cpu = true;
#else
constexpr bool is_cpu = false;
#endif

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;

// T without a reference or const.
template <class T> struct Stripped {
    using Type = T;
};
template <class T> struct Stripped<T &> : Stripped<T> {};
template <class T> struct Stripped<const T> : Stripped<T> {};
template <class T> using Plain = typename Stripped<T>::Type;

// An expression of type T, for decltype.
template <class T> LANESOLVE_FN_ T &some();

template <class To, class From> LANESOLVE_FN_ To bit_cast(From from) {
    To to;
    LANESOLVE_BUILTIN_(memcpy)(&to, &from, sizeof to);
    return to;
}

// Both are evaluated, so that the choice is between values and never between addresses.
template <class T> LANESOLVE_FN_ T select(bool condition, T yes, T no) {
    return condition ? yes : no;
}

// Calls body, with everything inlined into it, in the best form that this processor can run.
#ifdef LANESOLVE_HAS_FMA_
template <class F> __attribute__((noinline, flatten, target("fma"))) int with_fma(F &body) {
    return body();
}
template <class F> __attribute__((noinline, flatten, cold)) int without_fma(F &body) {
    return body();
}
template <class F> LANESOLVE_FN_ int with_best_instructions(F body) {
    return LANESOLVE_HAS_FMA_ ? with_fma(body) : without_fma(body);
}
#elif defined(__GNUC__) && !defined(__clang__) && !defined(__CUDA_ARCH__)
template <class F> __attribute__((flatten)) LANESOLVE_FN_ int with_best_instructions(F body) {
    return body();
}
#else
template <class F> LANESOLVE_FN_ int with_best_instructions(F body) { return body(); }
#endif

} // namespace lanesolve::detail
