/* Each item has an effect, and then one in each step of an inlined loop. It is C too. */
#define STEPS 5

/* It exits in the step that `failing` gives it, if there is such. The item `waiter` stays in its
 * first step until it is interrupted. */
__kernel void work(__global void *area, __global uint *effects, __global ulong *sums,
                   __global const uchar *failing, __global const ulong *cells, uint waiter)
{
    size_t id = get_global_id(0);
    fw_item item;
    if (!fw_item_begin(&item, area, id))
        return;
    effects[id] += 1000;
    ulong sum = id * 0x100000001UL;
    float scale = (float)(id % 1024) * 0.5f;
    for (uint step = 0; step < STEPS; step++) {
        while (id == waiter && !fw_item_is_interrupted(&item)) {
        }
        if (step == failing[id] || fw_item_is_interrupted(&item)) {
            fw_item_save(&item, 0, sum);
            fw_item_save(&item, 1, as_uint(scale));
            fw_item_save(&item, 2, step);
            fw_item_save(&item, 3, cells[id % 16]);
            for (uint i = 4; i < 10; i++)
                fw_item_save(&item, i, id + i);
            fw_item_exit(&item, step == failing[id] ? 10 : 20);
            return;
        }
        effects[id]++;
        sum = sum * 31 + step + (ulong)scale;
    }
    sums[id] = sum;
    fw_item_end(&item);
}
