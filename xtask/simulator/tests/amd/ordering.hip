// Message passing between two blocks, with each ordering and scope. Only `device` is correct.

#define KERNEL extern "C" __attribute__((global)) void
#define WORKGROUP __HIP_MEMORY_SCOPE_WORKGROUP
#define AGENT __HIP_MEMORY_SCOPE_AGENT

// Block 0 writes a row and raises the flag. The other block waits for that, and copies the row.
#define PASS(name, release, release_scope, acquire, acquire_scope)                    \
  KERNEL name(unsigned *flag, unsigned *data) {                                       \
    unsigned lane = __builtin_amdgcn_workitem_id_x();                                 \
    if (__builtin_amdgcn_workgroup_id_x() == 0) {                                     \
      data[lane] = lane + 1;                                                          \
      __hip_atomic_store(flag, 1, release, release_scope);                            \
    } else {                                                                          \
      while (!__hip_atomic_load(flag, acquire, acquire_scope)) {                      \
        __builtin_amdgcn_s_sleep(1);                                                  \
      }                                                                               \
      data[32 + lane] = data[lane];                                                   \
    }                                                                                 \
  }

PASS(device, __ATOMIC_RELEASE, AGENT, __ATOMIC_ACQUIRE, AGENT)
PASS(relaxed_store, __ATOMIC_RELAXED, AGENT, __ATOMIC_ACQUIRE, AGENT)
PASS(relaxed_load, __ATOMIC_RELEASE, AGENT, __ATOMIC_RELAXED, AGENT)
PASS(block_load, __ATOMIC_RELEASE, AGENT, __ATOMIC_ACQUIRE, WORKGROUP)
PASS(block, __ATOMIC_RELEASE, WORKGROUP, __ATOMIC_ACQUIRE, WORKGROUP)

__attribute__((device, always_inline)) static void sync_block() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// Each lane writes its element, the grid meets at a counter, and it reads another block's.
#define MEET(name, release, acquire, scope)                                           \
  KERNEL name(unsigned *arrived, unsigned *data) {                                    \
    unsigned lane = __builtin_amdgcn_workitem_id_x();                                 \
    unsigned own = __builtin_amdgcn_workgroup_id_x() * 128 + lane;                    \
    data[own] = own + 1;                                                              \
    sync_block();                                                                     \
    if (lane == 0) {                                                                  \
      __hip_atomic_fetch_add(arrived, 1, release, scope);                             \
      while (__hip_atomic_load(arrived, acquire, scope) < 2) {                        \
        __builtin_amdgcn_s_sleep(1);                                                  \
      }                                                                               \
    }                                                                                 \
    sync_block();                                                                     \
    data[256 + own] = data[255 - own];                                                \
  }

MEET(grid_device, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE, AGENT)
MEET(grid_relaxed, __ATOMIC_RELAXED, __ATOMIC_RELAXED, AGENT)
MEET(grid_block, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE, WORKGROUP)
