// Spends its time throwing.
#include <stdexcept>

#include "spin.h"

namespace busy
{

template <typename Number> __attribute__((noinline)) void fail(Number /*unused*/)
{
    throw std::runtime_error("again");
}

} // namespace busy

int main()
{
    int caught = 0;
    // Nearly 2% of the samples fall in a throw's last step, and a share that small needs many.
    while (thread_milliseconds() < 2500) {
        for (int i = 0; i < 100; i++) {
            try {
                busy::fail(i);
            } catch (const std::exception &) {
                caught++;
            }
        }
    }
    return caught == 0;
}
