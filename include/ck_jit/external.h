/* For a runtime that loads AMD code objects and launches them itself, such as ROCm's OpenCL. */
#ifndef CK_JIT_EXTERNAL_H
#define CK_JIT_EXTERNAL_H

#include <ck_jit/ck_jit.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One grid. Later releases only append fields. */
typedef struct ck_jit_launch {
  size_t struct_size;
  /* An HSA code object and the kernel's name in it. Both last as long as the process, and the same
   * code always has the same address. */
  const void* code;
  size_t code_size;
  const char* entry;
  uint32_t workgroups[3];
  uint32_t workgroup_size; /* work-items along the first axis; the others have one */
  /* The kernel's only argument, a struct by value. It lasts until the callback returns. */
  const void* argument;
  size_t argument_size;
} ck_jit_launch;

typedef void (*ck_jit_launch_callback)(const ck_jit_launch* launch, void* user_data);

/* Calls `visit` for each grid that ck_jit_run() would launch, in the order in which they must run.
 * The context's device is such as "external:gfx942". No pointer of `args` is read: they are the
 * device's addresses. Scratch memory is args->workspace, or comes from args->allocate. */
CK_JIT_API ck_jit_status ck_jit_describe_launches(ck_jit_context* context,
                                                  const ck_jit_problem* problem,
                                                  const ck_jit_args* args,
                                                  ck_jit_launch_callback visit, void* user_data);

#ifdef __cplusplus
}
#endif

#endif /* CK_JIT_EXTERNAL_H */
