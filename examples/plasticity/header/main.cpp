// Updates the example's points and checks them: on the host, or on a GPU if it is compiled as CUDA.
#include <vector>

#include "points.hpp"

HOST_DEVICE inline void update(Point &it) {
    it.iterations = update(it.strain, it.p0, it.stress, it.p);
}

#ifdef __CUDACC__
extern "C" __global__ void update_points(Point *points, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) update(points[i]);
}

void require(cudaError_t error) {
    if (error != cudaSuccess) std::fprintf(stderr, "%s\n", cudaGetErrorString(error)), std::exit(1);
}

void update_all(Point *points, int count) {
    Point *copy;
    require(cudaMalloc(&copy, count * sizeof(Point)));
    require(cudaMemcpy(copy, points, count * sizeof(Point), cudaMemcpyHostToDevice));
    update_points<<<(count + 127) / 128, 128>>>(copy, count);
    require(cudaGetLastError());
    require(cudaMemcpy(points, copy, count * sizeof(Point), cudaMemcpyDeviceToHost));
    require(cudaFree(copy));
}
#else
void update_all(Point *points, int count) {
    for (int i = 0; i < count; ++i) update(points[i]);
}
#endif

int main() {
    const int count = 200000;
    std::vector<Point> points(count);
    draw(points.data(), count);
    update_all(points.data(), count);
    return check(points.data(), count);
}
