/* Finds the longest Collatz sequence that starts at a million or below. The items whose numbers
 * outgrow the kernel's 32 bits bail out, and the host finishes them:
 *
 *     ./kernel PREFIX/include/framewright/kernel.clh collatz.cl
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <framewright/deopt.h>

enum { ITEMS = 1000000, RECORDS = 256, WORDS = 2, GROUP_SIZE = 64, REASON_OVERFLOW = 1 };

#define MUST(call)                                                                                 \
    do {                                                                                           \
        fw_error error;                                                                            \
        if ((call) != FW_OK)                                                                       \
            errx(1, "%s", error.message);                                                          \
    } while (0)

static uint32_t results[ITEMS];
static cl_context context;
static cl_command_queue queue;

static void check(cl_int status)
{
    if (status != CL_SUCCESS)
        errx(1, "OpenCL has failed with %d", status);
}

static fw_exit_end resume(void *unused, fw_exit *exit)
{
    (void)unused;
    const fw_value *values = exit->frames[0].values;
    uint32_t steps = (uint32_t)values[1].i32;
    for (uint64_t n = values[0].bits; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    results[exit->item] = steps;
    return FW_EXIT_DONE;
}

static void fail(void *unused, fw_exit *exit, fw_status status, const fw_error *error)
{
    (void)unused, (void)exit, (void)status;
    errx(1, "%s", error->message);
}

static cl_kernel build(char *const paths[2])
{
    static char texts[2][16384];
    for (int i = 0; i < 2; i++) {
        FILE *file = fopen(paths[i], "r");
        if (!file || fread(texts[i], 1, sizeof texts[i] - 1, file) == 0)
            err(1, "%s", paths[i]);
        fclose(file);
    }
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program =
        clCreateProgramWithSource(context, 2, (const char *[]){texts[0], texts[1]}, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    return clCreateKernel(program, "collatz", NULL);
}

static void launch(cl_kernel kernel, void *area, size_t area_size, size_t first, size_t count)
{
    void *parts[] = {area, results};
    size_t sizes[] = {area_size, sizeof results};
    cl_mem buffers[2];
    for (cl_uint i = 0; i < 2; i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizes[i], parts[i], NULL);
        check(clSetKernelArg(kernel, i, sizeof(cl_mem), (void *)&buffers[i]));
    }
    count = (count + GROUP_SIZE - 1) / GROUP_SIZE * GROUP_SIZE;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, &first, &count, &(size_t){GROUP_SIZE}, 0, NULL,
                                 NULL));
    for (int i = 0; i < 2; i++) {
        check(
            clEnqueueReadBuffer(queue, buffers[i], CL_TRUE, 0, sizes[i], parts[i], 0, NULL, NULL));
        clReleaseMemObject(buffers[i]);
    }
}

static fw_unit *describe(fw_deopt *deopt)
{
    fw_states *states;
    fw_unit *unit;
    MUST(fw_states_create(&states, &error));
    fw_states_begin(states, 0, REASON_OVERFLOW);
    fw_states_frame(states, 0, 0);
    fw_states_word(states, FW_TYPE_I32, 0);
    fw_states_word(states, FW_TYPE_I32, 1);
    MUST(fw_deopt_publish_kernel(deopt, "collatz", states, NULL, &unit, &error));
    fw_states_destroy(states);
    return unit;
}

int main(int count, char **arguments)
{
    if (count != 3)
        errx(2, "usage: kernel PREFIX/include/framewright/kernel.clh collatz.cl");
    cl_kernel kernel = build(arguments + 1);
    size_t size = fw_area_size(ITEMS, RECORDS, WORDS);
    void *memory = malloc(size);
    fw_deopt_options options = {sizeof options, resume, .fail = fail};
    fw_jit *jit;
    fw_deopt *deopt;
    fw_deopt_thread *thread;
    fw_area *area;
    MUST(fw_jit_create(NULL, &jit, &error));
    MUST(fw_deopt_create(jit, &options, &deopt, &error));
    MUST(fw_deopt_attach(deopt, NULL, &thread, &error));
    MUST(fw_area_create(thread, memory, ITEMS, RECORDS, WORDS, &area, &error));
    fw_unit *unit = describe(deopt);

    for (size_t first, range;;) {
        MUST(fw_area_next(area, unit, &first, &range, &error));
        if (range == 0)
            break;
        launch(kernel, memory, size, first, range);
        MUST(fw_area_finish(area, &error));
    }

    size_t best = 0;
    for (size_t i = 0; i < ITEMS; i++)
        best = results[i] > results[best] ? i : best;
    printf("%zu takes %u steps; %" PRIu64 " items bailed out\n", best + 1, results[best],
           fw_unit_exit_count(unit, 0));
    fw_area_destroy(area);
    fw_deopt_detach(thread);
    fw_deopt_destroy(deopt);
    fw_jit_destroy(jit);
    free(memory);
    return 0;
}
