// The cases of one thread in a Kokkos loop, on subviews of fixed and of run-time sizes.
#include <Kokkos_Core.hpp>

#include "../device/job.h"

#define DEVICE static KOKKOS_INLINE_FUNCTION
#include "cases.hpp"

template <class It, class T, int N, int R, class A, class B, class Range>
void solve_all(Record<T, N, R> *records, int systems, A a, B b, Range rows) {
    const Kokkos::View<int *[N], Kokkos::LayoutRight> pivots("pivots", systems);
    const Kokkos::View<int *> status("status", systems);
    const auto host_a = Kokkos::create_mirror_view(a);
    const auto host_b = Kokkos::create_mirror_view(b);
    for (int s = 0; s < systems; ++s) {
        for (int e = 0; e < N * N; ++e) host_a(s, e / N, e % N) = records[s].a[e / N][e % N];
        for (int e = 0; e < N * R; ++e) host_b(s, e / R, e % R) = records[s].b[e / R][e % R];
    }
    Kokkos::deep_copy(a, host_a);
    Kokkos::deep_copy(b, host_b);
    Kokkos::parallel_for(
        systems, KOKKOS_LAMBDA(int s) {
            const auto matrix = Kokkos::subview(a, s, rows, rows);
            const auto column = Kokkos::subview(b, s, rows, 0);
            const auto columns = Kokkos::subview(b, s, rows, Kokkos::ALL);
            status(s) = R == 1 ? It::operate(matrix, column, &pivots(s, 0))
                               : It::operate(matrix, columns, &pivots(s, 0));
        });
    Kokkos::deep_copy(host_b, b);
    const auto host_status = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), status);
    for (int s = 0; s < systems; ++s) {
        for (int e = 0; e < N * R; ++e) records[s].b[e / R][e % R] = host_b(s, e / R, e % R);
        records[s].status = T(host_status(s));
    }
}

template <class It, class T, int N, int R>
void solve_all(Record<T, N, R> *records, int systems, [[maybe_unused]] int n) {
    if constexpr (It::is_fixed) {
        solve_all<It>(records, systems, Kokkos::View<T *[N][N], Kokkos::LayoutRight>("a", systems),
                      Kokkos::View<T *[N][R], Kokkos::LayoutRight>("b", systems), Kokkos::ALL);
    } else {
        solve_all<It>(records, systems, Kokkos::View<T ***, Kokkos::LayoutLeft>("a", systems, N, N),
                      Kokkos::View<T ***, Kokkos::LayoutLeft>("b", systems, N, R),
                      Kokkos::make_pair(0, n));
    }
}

template <class It> void launch(const job &job) {
    const Kokkos::ScopeGuard guard;
    solve_all<It>(reinterpret_cast<typename It::System *>(job.data), job.systems, job.n);
}

#include "main.hpp"
