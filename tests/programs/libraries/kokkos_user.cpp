// Known kernels, regions, sections, copies and allocations, on the real Kokkos.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <stdexcept>

namespace tools = Kokkos::Profiling;

static void work()
{
    const int count = 1000;
    Kokkos::View<double *> first("first", count), second("second", count);
    uint32_t early, late;
    double sum = 0;

    tools::createProfileSection("early", &early);
    tools::createProfileSection("late", &late);
    for (int step = 0; step < 3; step++) {
        tools::startSection(early);
        tools::pushRegion("step");
        Kokkos::parallel_for("fill", count, [=](int i) { first(i) = i + step; });
        tools::startSection(late);
        tools::stopSection(early);
        Kokkos::deep_copy(second, first);
        Kokkos::parallel_reduce(
            "add", count, [=](int i, double &part) { part += second(i); }, sum);
        tools::popRegion();
        tools::stopSection(late);
    }
    Kokkos::parallel_scan("a scan with a long name", count,
                          [=](int i, double &part, bool) { part += first(i); });
    tools::markEvent("halfway");

    // This Kokkos announces no fence of its own.
    uint64_t fence;
    Kokkos::Tools::beginFence("drain", 0, &fence);
    Kokkos::Tools::endFence(fence);

    tools::pushRegion("guarded");
    try {
        Kokkos::parallel_for("throws", 1, [](int) { throw std::runtime_error("planted"); });
    } catch (const std::runtime_error &error) {
        std::puts(error.what());
    }
    tools::popRegion();
    tools::popRegion();
    tools::destroyProfileSection(early);
    tools::destroyProfileSection(late);
    std::printf("%g\n", sum);
}

int main(int argc, char **argv)
{
    Kokkos::initialize(argc, argv);
    work();
    Kokkos::finalize();
}
