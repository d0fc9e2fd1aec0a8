/* Counts each number's Collatz steps, speculating that 32 bits are enough. */
__kernel void collatz(__global void *area, __global uint *results)
{
    size_t id = get_global_id(0);
    fw_item item;
    if (!fw_item_begin(&item, area, id))
        return;
    uint steps = 0;
    for (uint n = (uint)id + 1; n != 1; steps++) {
        if ((n % 2 == 1 && n >= UINT_MAX / 3) || fw_item_is_interrupted(&item)) {
            fw_item_save(&item, 0, n);
            fw_item_save(&item, 1, steps);
            fw_item_exit(&item, 0);
            return;
        }
        n = n % 2 ? 3 * n + 1 : n / 2;
    }
    results[id] = steps;
    fw_item_end(&item);
}
