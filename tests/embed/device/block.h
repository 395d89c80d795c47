// A kernel's block, in words that need no vendor's toolkit under clang.
#pragma once

#ifdef __clang__
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE static __attribute__((device, always_inline)) inline
#define SHARED __attribute__((shared))
#else
#define KERNEL extern "C" __global__ void
#define DEVICE static __device__ __forceinline__
#define SHARED __shared__
#endif

#if defined(__HIP__)
#define BLOCK __builtin_amdgcn_workgroup_id_x()
#define THREAD __builtin_amdgcn_workitem_id_x()
DEVICE void block_barrier(void *) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    // LLVM can drop the fence's waits at the head of a loop.
    __builtin_amdgcn_s_waitcnt(0);
#ifdef __GFX11__
    asm volatile("s_waitcnt_vscnt null, 0");
#endif
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
#else
#ifdef __clang__
#define BLOCK __nvvm_read_ptx_sreg_ctaid_x()
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#else
#define BLOCK int(blockIdx.x)
#define THREAD int(threadIdx.x)
#endif
DEVICE void block_barrier(void *) { __syncthreads(); }
#endif
