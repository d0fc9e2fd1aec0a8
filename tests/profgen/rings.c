/* Two rings of tail calls. In one, `left` and `right` both lead out to the goal. In the other only
 * `hub` does, and `start` reaches it by a long way or through `spoke`. */
#define APART __attribute__((noinline))

static volatile unsigned sink;

void right(unsigned x);
void spoke(unsigned x);

APART void goal(unsigned x)
{
    for (unsigned i = 0; i < x % 16; i++)
        sink += i;
}

APART void left(unsigned x)
{
    if (x & 1)
        right(x >> 1);
    else
        goal(x >> 1);
}

APART void right(unsigned x)
{
    if (x & 1)
        left(x >> 1);
    else
        goal(x >> 2);
}

APART void hub(unsigned x)
{
    if (x & 2)
        spoke(x >> 1);
    else
        goal(x >> 2);
}

APART void spoke(unsigned x)
{
    sink = x;
    hub(x);
}

APART void near(unsigned x)
{
    sink = x;
    hub(x);
}

APART void far(unsigned x)
{
    sink = x;
    near(x);
}

/* One of the two has the long way at the lower address. */
APART void start(unsigned x)
{
    if (x & 1)
        far(x);
    else
        spoke(x);
}

APART void other_start(unsigned x)
{
    if (x & 1)
        spoke(x);
    else
        far(x);
}

int main(void)
{
    for (unsigned i = 0; i < 3000; i++) {
        left(i);
        right(i);
        start(i);
        other_start(i);
    }
}
