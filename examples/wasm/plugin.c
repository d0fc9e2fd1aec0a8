/* clang-19 --target=wasm32 -O1 -g -nostdlib -Wl,--no-entry plugin.c -o plugin.wasm */
#ifdef __wasm__
#define IMPORTED(name) __attribute__((import_module("env"), import_name(name)))
#define EXPORTED(name) __attribute__((export_name(name)))
#else
#define IMPORTED(name)
#define EXPORTED(name)
#endif

IMPORTED("say") void say(const char *text);

static int share(int amount, int parts)
{
    return amount / parts;
}

EXPORTED("sum_of_shares") long long sum_of_shares(int count, int parts)
{
    long long sum = 0;
    say("adding up");
    for (int i = 0; i < count; i++)
        sum += share(i, parts);
    return sum;
}
