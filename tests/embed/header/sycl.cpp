// The cases as SYCL kernels, on the CPU device.
#include <sycl/sycl.hpp>

#include "../device/job.h"
#include "cases.hpp"

template <class It> void launch(const job &job) {
    sycl::queue queue(sycl::cpu_selector_v, sycl::property::queue::in_order{});
    char *data = sycl::malloc_device<char>(job.bytes, queue);
    const int systems = job.systems, n = job.n;
    queue.memcpy(data, job.data, job.bytes);
    queue.submit([&](sycl::handler &handler) {
        const sycl::local_accessor<double> workspaces(It::workspaces, handler);
        const sycl::nd_range<1> range(job.blocks * It::threads, It::threads);
        handler.parallel_for(range, [=](sycl::nd_item<1> item) {
            It::run(data, systems, n, item.get_group(0), item.get_local_id(0), &workspaces[0],
                    [item] { sycl::group_barrier(item.get_group()); });
        });
    });
    queue.memcpy(job.data, data, job.bytes).wait_and_throw();
    sycl::free(data, queue);
}

#include "main.hpp"
