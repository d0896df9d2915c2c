/* The Tenon driver for mychip. <tenon/driver.h> states each function's contract.
 *
 * As it stands, the "device" is the host's heap and its one kernel is a C loop. The comments that
 * start with "Chip:" mark where your own runtime's calls go.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/driver.h>

struct tn_driver_device {
  uint32_t index; /* Chip: the context of one open device. */
};

/* Tenon never looks inside a buffer, so a pointer and an opaque handle serve alike. */
struct tn_driver_buffer {
  unsigned char* bytes;
};

/* All that a launch needs apart from addresses. Launches share it, so they only read it. */
struct tn_driver_plan {
  tn_tensor_type a;
  tn_tensor_type b;
  tn_tensor_type result;
};

static const tn_driver_host* host;

static tn_status out_of_memory(void) {
  return host->fail(TN_ERROR_OUT_OF_MEMORY, 0, "mychip is out of memory");
}

/* ---- Devices ---- */

static tn_status enumerate_devices(uint32_t index, tn_driver_device_info* out_info) {
  const uint32_t device_count = 1; /* Chip: start your runtime, and count its devices. */
  if (index >= device_count) {
    return host->fail(TN_ERROR_NOT_FOUND, 0, "mychip has no such device");
  }
  out_info->kind = TN_DEVICE_ACCELERATOR;
  snprintf(out_info->description, sizeof(out_info->description), "mychip, on host memory");
  return TN_OK;
}

static tn_status open_device(uint32_t index, const tn_named_value* options, uint32_t option_count,
                             tn_driver_device** out_device) {
  if (option_count > 0) {
    char message[256];
    snprintf(message, sizeof(message), "mychip has no option %s", options[0].name);
    return host->fail(TN_ERROR_INVALID_ARGUMENT, 0, message);
  }
  tn_driver_device* device = malloc(sizeof(*device));
  if (device == NULL) {
    return out_of_memory();
  }
  device->index = index;
  *out_device = device;
  return TN_OK;
}

static void close_device(tn_driver_device* device) {
  free(device);
}

/* Chip: answer "alignment", "tail_padding" and "dtypes" if their defaults do not fit. */
static tn_status query_device(tn_driver_device* device, const char* name, tn_value* out_value) {
  if (strcmp(name, "mychip.index") == 0) {
    out_value->kind = TN_VALUE_INTEGER;
    out_value->as.integer = device->index;
    return TN_OK;
  }
  return host->fail(TN_ERROR_NOT_FOUND, 0, "mychip has no such property");
}

/* ---- Memory. Tenon pools it, so these calls may be slow. Each finishes before it returns. ---- */

static void* address_of(tn_driver_binding binding) {
  return binding.buffer->bytes + binding.offset;
}

static tn_status allocate_buffer(tn_driver_device* device, uint64_t size,
                                 tn_driver_buffer** out_buffer) {
  tn_driver_buffer* buffer = malloc(sizeof(*buffer));
  if (buffer == NULL) {
    return out_of_memory();
  }
  buffer->bytes = malloc(size); /* Chip: allocate device memory. */
  if (buffer->bytes == NULL) {
    free(buffer);
    return out_of_memory();
  }
  *out_buffer = buffer;
  return TN_OK;
}

static void free_buffer(tn_driver_device* device, tn_driver_buffer* buffer) {
  free(buffer->bytes); /* Chip: free device memory. */
  free(buffer);
}

static tn_status write_buffer(tn_driver_device* device, tn_driver_stream* stream,
                              tn_driver_binding target, const void* source, uint64_t size) {
  memcpy(address_of(target), source, size); /* Chip: copy from the host to the device. */
  return TN_OK;
}

static tn_status read_buffer(tn_driver_device* device, tn_driver_stream* stream,
                             tn_driver_binding source, void* target, uint64_t size) {
  memcpy(target, address_of(source), size); /* Chip: copy from the device to the host. */
  return TN_OK;
}

static tn_status copy_buffer(tn_driver_device* device, tn_driver_stream* stream,
                             tn_driver_binding target, tn_driver_binding source, uint64_t size) {
  memcpy(address_of(target), address_of(source), size); /* Chip: copy within the device. */
  return TN_OK;
}

/* ---- Kernels ---- */

/* Tenon offers only these to create_plan, and node->operator_index says which one a node is. */
static const tn_driver_operator operators[] = {
    {.name = "add", .attributes = "", .version = 1, .input_count = 2},
};

/* Where a tensor's element lies, given its number in row-major order. */
static int64_t offset_of(const tn_tensor_type* type, int64_t element) {
  int64_t offset = 0;
  for (uint32_t axis = type->rank; axis-- > 0;) {
    offset += element % type->shape[axis] * type->strides[axis];
    element /= type->shape[axis];
  }
  return offset;
}

/* The three shapes are equal, since Tenon broadcasts an input by giving it strides of zero. */
static void add_f32(const tn_driver_plan* plan, const float* a, const float* b, float* result) {
  int64_t count = 1;
  for (uint32_t axis = 0; axis < plan->result.rank; ++axis) {
    count *= plan->result.shape[axis];
  }
  for (int64_t i = 0; i < count; ++i) {
    result[offset_of(&plan->result, i)] = a[offset_of(&plan->a, i)] + b[offset_of(&plan->b, i)];
  }
}

/* Tenon has validated the node. Decline what the kernel cannot do, and say why. */
static tn_status create_plan(tn_driver_device* device, const tn_driver_node* node,
                             tn_driver_plan_info* out_info, tn_driver_plan** out_plan) {
  if (node->outputs[0].dtype != TN_F32) {
    return host->fail(TN_ERROR_UNSUPPORTED, 0, "mychip adds only f32");
  }
  tn_driver_plan* plan = malloc(sizeof(*plan));
  if (plan == NULL) {
    return out_of_memory();
  }
  plan->a = node->inputs[0];
  plan->b = node->inputs[1];
  plan->result = node->outputs[0];
  out_info->workspace_size = 0; /* Chip: ask here for the scratch memory that a launch needs. */
  *out_plan = plan;
  return TN_OK;
}

static void destroy_plan(tn_driver_device* device, tn_driver_plan* plan) {
  free(plan);
}

static tn_status launch_plan(tn_driver_device* device, tn_driver_stream* stream,
                             const tn_driver_launch* launch) {
  /* Chip: launch the kernel, and wait for it. */
  add_f32(launch->plan, address_of(launch->inputs[0]), address_of(launch->inputs[1]),
          address_of(launch->outputs[0]));
  return TN_OK;
}

/* ---- The entry point ---- */

static const tn_driver driver = {
    .size = sizeof(tn_driver),
    .abi_major = TN_ABI_MAJOR,
    .abi_minor = TN_ABI_MINOR,
    .name = "mychip",
    .operators = operators,
    .operator_count = sizeof(operators) / sizeof(operators[0]),
    .enumerate = enumerate_devices,
    .open = open_device,
    .close = close_device,
    .query = query_device,
    .allocate = allocate_buffer,
    .free = free_buffer,
    .write = write_buffer,
    .read = read_buffer,
    .copy = copy_buffer,
    .create_plan = create_plan,
    .destroy_plan = destroy_plan,
    .launch = launch_plan,
};

tn_status tenon_driver_entry(const tn_driver_host* runtime_host, const tn_driver** out_driver) {
  /* Every runtime of a process passes the same host, and other threads may be using it by now. */
  if (host == NULL) {
    host = runtime_host;
  }
  *out_driver = &driver;
  return TN_OK;
}
