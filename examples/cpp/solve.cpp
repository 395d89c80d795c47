// Solves one system at a time on the calling thread, with the C++ header. Nothing is linked.
#include <lanesolve/device.hpp>

#include <cstdio>

int main() {
    double a[2][2] = {{2, 1}, {1, 3}}, b[2] = {4, 7};
    int status = lanesolve::solve(a, b);
    std::printf("status %d: x = (%g, %g)\n", status, b[0], b[1]);

    double singular[2][2] = {{1, 2}, {2, 4}};
    status = lanesolve::solve(singular, b);
    std::printf("status %d: x = (%g, %g)\n", status, b[0], b[1]);
}
