// A GEMM from an OpenCL host, on shared virtual memory. It needs ROCm's OpenCL.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <ck_jit/external.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace {

void require(bool holds, const char* otherwise) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", otherwise);
  std::exit(1);
}

void check(ck_jit_status status) { require(status == CK_JIT_SUCCESS, ck_jit_last_error()); }

// Everything lasts until the program ends.
struct Host {
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  std::vector<void*> buffers;
  std::map<const void*, cl_program> programs;  // by the address of their code

  Host() {
    cl_platform_id platform = nullptr;
    require(clGetPlatformIDs(1, &platform, nullptr) == CL_SUCCESS &&
                clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr) == CL_SUCCESS,
            "OpenCL has no GPU");
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
    require(queue != nullptr, "OpenCL gave no queue");
  }

  // ROCm names a device by its target.
  std::string target() const {
    std::array<char, 256> name{};
    clGetDeviceInfo(device, CL_DEVICE_NAME, name.size(), name.data(), nullptr);
    return name.data();
  }

  void* allocate(std::size_t bytes) {
    buffers.push_back(clSVMAlloc(context, CL_MEM_READ_WRITE, bytes, 256));
    require(buffers.back() != nullptr, "OpenCL gave no shared virtual memory");
    return buffers.back();
  }

  void copy(void* to, const void* from, std::size_t bytes) const {
    require(clEnqueueSVMMemcpy(queue, CL_TRUE, to, from, bytes, 0, nullptr, nullptr) == CL_SUCCESS,
            "a copy failed");
  }

  void* upload(const std::vector<float>& values) {
    void* memory = allocate(values.size() * sizeof(float));
    copy(memory, values.data(), values.size() * sizeof(float));
    return memory;
  }

  void enqueue(const ck_jit_launch& launch) {
    cl_program& program = programs[launch.code];
    if (program == nullptr) {
      const auto* code = static_cast<const unsigned char*>(launch.code);
      program = clCreateProgramWithBinary(context, 1, &device, &launch.code_size, &code, nullptr,
                                          nullptr);
      require(clBuildProgram(program, 1, &device, "", nullptr, nullptr) == CL_SUCCESS,
              "OpenCL did not load the code object");
    }
    cl_kernel kernel = clCreateKernel(program, launch.entry, nullptr);
    require(clSetKernelArg(kernel, 0, launch.argument_size, launch.argument) == CL_SUCCESS,
            "OpenCL did not take the kernel's argument");
    // OpenCL does not see the pointers inside the argument.
    clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, buffers.size() * sizeof(void*),
                        static_cast<const void*>(buffers.data()));
    const std::array<std::size_t, 3> local = {launch.workgroup_size, 1, 1},
                                     global = {launch.workgroups[0] * local[0],
                                               launch.workgroups[1], launch.workgroups[2]};
    require(clEnqueueNDRangeKernel(queue, kernel, 3, nullptr, global.data(), local.data(), 0,
                                   nullptr, nullptr) == CL_SUCCESS,
            "OpenCL did not launch the kernel");
    clReleaseKernel(kernel);
  }
};

}  // namespace

int main() {
  constexpr std::size_t kM = 24, kN = 40, kK = 2000;
  std::vector<float> a(kM * kK), b(kN * kK), d(kM * kN);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(i % 7);
  for (std::size_t i = 0; i < b.size(); ++i) b[i] = static_cast<float>(i % 11);

  Host host;
  const std::string device = "external:" + host.target();
  const ck_jit_option option = {"device", device.c_str()};
  ck_jit_context* context = nullptr;
  ck_jit_problem* problem = nullptr;
  check(ck_jit_context_create(&option, 1, &context));
  check(ck_jit_problem_parse("m=24; n=40; k=2000; dtype=f32; layout=rcr", &problem));

  void* result = host.upload(d);
  const std::array<ck_jit_argument, 3> named = {
      {{"a", host.upload(a), 0}, {"b", host.upload(b), 0}, {"d", result, 0}}};
  ck_jit_args args = CK_JIT_ARGS_INIT;
  args.arguments = named.data(), args.argument_count = named.size();
  check(ck_jit_get_workspace_size(context, problem, &args, &args.workspace_size));
  if (args.workspace_size > 0) args.workspace = host.allocate(args.workspace_size);

  const auto enqueue = [](const ck_jit_launch* launch, void* to) {
    static_cast<Host*>(to)->enqueue(*launch);
  };
  check(ck_jit_describe_launches(context, problem, &args, enqueue, &host));
  host.copy(d.data(), result, d.size() * sizeof(float));

  for (std::size_t i = 0; i < d.size(); ++i) {
    float sum = 0;  // of small integers, and so exact
    for (std::size_t j = 0; j < kK; ++j) sum += a[i / kN * kK + j] * b[i % kN * kK + j];
    require(d[i] == sum, "the product is wrong");
  }
  std::printf("The product is right on %s, with a workspace of %zu bytes\n", host.target().c_str(),
              args.workspace_size);
  ck_jit_problem_destroy(problem);
  ck_jit_context_destroy(context);
}
