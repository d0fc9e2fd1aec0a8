/* work.cl on a real OpenCL device: kernels PROJECT_DIR */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <unistd.h>

#include "work.h"

enum { ITEMS = 100000, GROUP_SIZE = 64 };

static cl_context context;
static cl_command_queue queue;
static cl_kernel compiled;
static fw_unit *kernel;

static void build(const char *project)
{
    const char *source = "#include <framewright/kernel.clh>\n#include \"work.cl\"\n";
    cl_platform_id platform;
    cl_device_id device;
    char text[4096];
    EXPECT(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS &&
           clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_SUCCESS);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    snprintf(text, sizeof text, "-Werror -cl-std=CL1.2 -I %s/include -I %s/tests/deopt", project,
             project);
    if (clBuildProgram(program, 1, &device, text, NULL, NULL) != CL_SUCCESS) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL);
        fputs(text, stderr);
    }
    EXPECT((compiled = clCreateKernel(program, "work", NULL)));
}

/* Either the device works on copies, as a GPU would, or it shares the memory. */
static void launch(size_t first, size_t count, bool is_shared)
{
    const struct {
        void *data;
        size_t size;
    } parts[] = {{job.area, job.area_size},
                 {job.effects, 4 * job.items},
                 {job.sums, 8 * job.items},
                 {job.failing, job.items},
                 {job.cells, sizeof job.cells}};
    cl_mem buffers[COUNT(parts)];
    for (cl_uint i = 0; i < COUNT(parts); i++) {
        buffers[i] = clCreateBuffer(context, is_shared ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR,
                                    parts[i].size, parts[i].data, NULL);
        clSetKernelArg(compiled, i, sizeof(cl_mem), (void *)&buffers[i]);
    }
    clSetKernelArg(compiled, COUNT(parts), sizeof job.waiter, &job.waiter);
    count = (count + GROUP_SIZE - 1) / GROUP_SIZE * GROUP_SIZE;
    EXPECT(clEnqueueNDRangeKernel(queue, compiled, 1, &first, &count, &(size_t){GROUP_SIZE}, 0,
                                  NULL, NULL) == CL_SUCCESS);
    for (size_t i = 0; i < COUNT(parts); i++) {
        EXPECT(clEnqueueReadBuffer(queue, buffers[i], CL_TRUE, 0, parts[i].size, parts[i].data, 0,
                                   NULL, NULL) == CL_SUCCESS);
        clReleaseMemObject(buffers[i]);
    }
}

static void launch_on_copies(size_t first, size_t count)
{
    launch(first, count, false);
}

static void launch_shared(size_t first, size_t count)
{
    launch(first, count, true);
}

static void none_one_half_or_all_exit(void)
{
    static const size_t periods[] = {0, ITEMS, 2, 1};
    static const size_t records[] = {ITEMS, 1000};
    for (size_t i = 0; i < COUNT(periods) * COUNT(records); i++) {
        size_t period = periods[i / COUNT(records)];
        uint64_t before = fw_deopt_exit_count(deopt, GUARD);
        fw_area *area = begin_job(ITEMS, records[i % COUNT(records)], period);
        run_job(area, kernel, launch_on_copies);
        EXPECT(fw_deopt_exit_count(deopt, GUARD) - before == (period ? ITEMS / period : 0));
        EXPECT((job.launches > 1) == (period - 1 < 2 && i % COUNT(records) == 1));
        EXPECT(job.launched <= (size_t)5 * ITEMS);
        end_job(area);
    }
}

static void await_waiter(void *unused)
{
    (void)unused;
    while (__atomic_load_n(&job.effects[job.waiter], __ATOMIC_RELAXED) == 0)
        usleep(1000);
}

static void *collect_meanwhile(void *unused)
{
    attach();
    fw_deopt_park(self, await_waiter, NULL);
    collect();
    return unused;
}

static void a_collection_on_another_thread_stops_a_running_kernel(void)
{
    pthread_t thread;
    fw_area *area = begin_job(ITEMS, 1000, 0);
    job.waiter = ITEMS / 3;
    EXPECT(pthread_create(&thread, NULL, collect_meanwhile, NULL) == 0);
    run_job(area, kernel, launch_shared);
    EXPECT(pthread_join(thread, NULL) == 0);
    EXPECT(fw_deopt_exit_count(deopt, INTERRUPT) > 0);
    end_job(area);
}

int main(int count, char **arguments)
{
    EXPECT(count == 2);
    build(arguments[1]);
    start_runtime((fw_deopt_options){.resume = finish_item});
    kernel = publish_work();
    none_one_half_or_all_exit();
    a_collection_on_another_thread_stops_a_running_kernel();
    stop_runtime();
    return 0;
}
