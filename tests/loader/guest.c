/* Spends its time in an inlined function, for the tools to find. */
void host_print_stack(void);

static inline __attribute__((always_inline)) void count_up(long limit)
{
    for (volatile long i = 0; i < limit; i++) {
    }
}

__attribute__((noinline)) long work(long limit)
{
    host_print_stack();
    count_up(limit);
    return limit;
}

int main(void)
{
    return work(200000000) == 0;
}
