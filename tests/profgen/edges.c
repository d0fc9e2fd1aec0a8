/* Linked alone, this is all of .text. `first` begins with an inlined instruction, and `last` ends
 * with one. It never runs. */
extern volatile int sink;
volatile int sink;

static inline __attribute__((always_inline)) void opening(void)
{
    __asm__ volatile("nop");
}

static inline __attribute__((always_inline)) void middle(void)
{
    __asm__ volatile("pause");
}

static inline __attribute__((always_inline)) void closing(void)
{
    __asm__ volatile("ud2");
}

void first(void)
{
    opening();
    sink = 1;
    middle();
    sink = 2;
    sink = 3;
}

void last(void)
{
    sink = 4;
    sink = 5;
    closing();
    __builtin_unreachable();
}
