/* The peer: an exception through three native frames. */
extern "C" void throw_through_three_frames();

namespace
{

template <int depth> __attribute__((noinline)) void descend()
{
    if constexpr (depth == 1)
        throw 1;
    else
        descend<depth - 1>();
    asm volatile("");
}

} // namespace

void throw_through_three_frames()
{
    try {
        descend<3>();
    } catch (int) {
        asm volatile("");
    }
}
