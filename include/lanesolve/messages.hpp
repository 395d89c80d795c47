// The reasons for a refused barrier and for a stopped group, in the words of the batch library.
// Generated from runtime/abi by `cargo xtask headers`. Do not edit.
#pragma once

// clang-format off
#define LANESOLVE_PRE_VOLTA_ "lanesolve: no barrier can be deduced for NVIDIA before Volta: it has no match instruction, so a lane group cannot find its lanes; supply a barrier, give each system one thread, or use sm_70 or later, or the CPU"
#define LANESOLVE_SPIRV_ "lanesolve: no barrier can be deduced for SPIR-V: it has no standard way to stop a kernel whose lane group is incomplete; supply a barrier, give each system one thread, or use an NVIDIA target (sm_70 or later), an AMD target (such as gfx942) or the CPU"
#define LANESOLVE_GENERIC_ "lanesolve: no barrier can be deduced for generic mode: the target is unknown when the code is generated, so no lane instruction can be chosen; supply a barrier, give each system one thread, or name the architecture (such as sm_80 or gfx942), as AdaptiveCpp's cuda and hip modes do"
#define LANESOLVE_GCC_OFFLOAD_ "lanesolve: no barrier can be deduced for GCC offloading: it has no lane primitives; supply a barrier, give each system one thread, or offload with clang, CUDA or HIP, for sm_70 or later or an AMD target"
#define LANESOLVE_NVCXX_ "lanesolve: no barrier can be deduced for nvc++ OpenMP or OpenACC without -cuda: it has no lane primitives, and nor have its OpenACC parallel algorithms; supply a barrier, give each system one thread, or add -cuda, and use -stdpar=gpu without acc"
#define LANESOLVE_INCOMPLETE_GROUP_ "lanesolve: incomplete lane group: the lanes that share this workspace are not exactly the group's; keep each group within one warp, give it a workspace of its own and join before lanes diverge, or supply a barrier"
#define LANESOLVE_PRIVATE_WORKSPACE_ "lanesolve: private workspace: each lane of the group has its own copy, so they share nothing; put the workspace in shared or global memory"
#define LANESOLVE_DIRTY_WORKSPACE_ "lanesolve: dirty team workspace: its first two elements hold no valid barrier state; zero them before the first use"
#define LANESOLVE_UNSYNCHRONISED_GROUP_ "lanesolve: a group of several lanes has no synchronisation; use the deduced barrier or supply one, or raise rows_per_lane to n"
