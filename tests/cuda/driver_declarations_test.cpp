// Holds our declarations of the driver API against NVIDIA's header, where it is installed.
#include <gtest/gtest.h>

#include "src/platform/cuda/driver.hpp"

#if __has_include(<cuda.h>)
#include <cuda.h>

#include <cstddef>

#include "tests/passing.hpp"

namespace ck_jit::runtime::cuda {
namespace {

TEST(CudaDeclarations, FunctionsTakeTheSameParameters) {
#define CK_JIT_COMPARE(name, symbol, parameters) \
  EXPECT_EQ(passing(Driver{}.name), passing(decltype(&(symbol)){})) << #symbol;
  CK_JIT_CUDA_FUNCTIONS(CK_JIT_COMPARE)
#undef CK_JIT_COMPARE
}

TEST(CudaDeclarations, ConstantsHaveTheSameValues) {
  EXPECT_EQ(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(kDeviceMultiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_EQ(kDeviceMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_EQ(kDeviceMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EXPECT_EQ(kDeviceSharedBytesOptIn, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  EXPECT_EQ(kKernelStaticSharedBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  EXPECT_EQ(kKernelMaxDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  EXPECT_EQ(kLaunchClusterDimension, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
  EXPECT_EQ(kLaunchStartsEarly, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
  EXPECT_EQ(kCaptureRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
  EXPECT_EQ(kStreamNonBlocking, CU_STREAM_NON_BLOCKING);
  EXPECT_EQ(kPoolReleaseThreshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
  EXPECT_EQ(kAllocationPinned, CU_MEM_ALLOCATION_TYPE_PINNED);
  EXPECT_EQ(kLocationDevice, CU_MEM_LOCATION_TYPE_DEVICE);
  EXPECT_EQ(kTensorU8, CU_TENSOR_MAP_DATA_TYPE_UINT8);
  EXPECT_EQ(kTensorU16, CU_TENSOR_MAP_DATA_TYPE_UINT16);
  EXPECT_EQ(kTensorU32, CU_TENSOR_MAP_DATA_TYPE_UINT32);
  EXPECT_EQ(kTensorTf32, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32);
  EXPECT_EQ(kSwizzleNone, CU_TENSOR_MAP_SWIZZLE_NONE);
  EXPECT_EQ(kSwizzle32, CU_TENSOR_MAP_SWIZZLE_32B);
  EXPECT_EQ(kSwizzle64, CU_TENSOR_MAP_SWIZZLE_64B);
  EXPECT_EQ(kSwizzle128, CU_TENSOR_MAP_SWIZZLE_128B);
  EXPECT_EQ(kPromoteTo128Bytes, CU_TENSOR_MAP_L2_PROMOTION_L2_128B);
  EXPECT_EQ(kPromoteTo256Bytes, CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
}

TEST(CudaDeclarations, StructsHaveTheSameLayout) {
  EXPECT_EQ(sizeof(LaunchAttribute), sizeof(CUlaunchAttribute));
  EXPECT_EQ(offsetof(LaunchAttribute, value), offsetof(CUlaunchAttribute, value));
  EXPECT_EQ(sizeof(LaunchConfig), sizeof(CUlaunchConfig));
  EXPECT_EQ(offsetof(LaunchConfig, block), offsetof(CUlaunchConfig, blockDimX));
  EXPECT_EQ(offsetof(LaunchConfig, shared_bytes), offsetof(CUlaunchConfig, sharedMemBytes));
  EXPECT_EQ(offsetof(LaunchConfig, stream), offsetof(CUlaunchConfig, hStream));
  EXPECT_EQ(offsetof(LaunchConfig, attributes), offsetof(CUlaunchConfig, attrs));
  EXPECT_EQ(offsetof(LaunchConfig, attribute_count), offsetof(CUlaunchConfig, numAttrs));
  EXPECT_EQ(sizeof(PoolProperties), sizeof(CUmemPoolProps));
  EXPECT_EQ(offsetof(PoolProperties, location_type), offsetof(CUmemPoolProps, location.type));
  EXPECT_EQ(offsetof(PoolProperties, location), offsetof(CUmemPoolProps, location.id));
}

}  // namespace
}  // namespace ck_jit::runtime::cuda

#else
TEST(CudaDeclarations, MatchTheHeader) { GTEST_SKIP() << "cuda.h is not installed"; }
#endif
