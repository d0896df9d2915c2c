/* The driver of release 1.0, pretending to be from a much later one: its table is longer, and it
 * lists operators, attributes and dtypes that this runtime has never heard of. */
#define tenon_driver_entry first_entry
#include "releases/1.0/driver.c"
#undef tenon_driver_entry

static const tn_driver_operator later_operators[] = {
    {.name = "teleport", .attributes = "distance", .version = 1, .input_count = 1},
    {.name = "add", .attributes = "", .version = 7, .input_count = 2},
    {.name = "add", .attributes = "", .version = 1, .input_count = 3},
    {.name = "mul", .attributes = "saturating", .version = 1, .input_count = 2},
};

static const int64_t later_dtypes[] = {TN_F32, TN_DTYPE(TN_CODE_FLOAT, 8), TN_DTYPE(99, 32)};

static tn_status query_later(tn_driver_device* device, const char* name, tn_value* out_value) {
  if (strcmp(name, "dtypes") != 0) {
    return query_device(device, name, out_value);
  }
  out_value->kind = TN_VALUE_INTEGERS;
  out_value->count = sizeof later_dtypes / sizeof *later_dtypes;
  out_value->as.integers = later_dtypes;
  return TN_OK;
}

static tn_status plan_later(tn_driver_device* device, const tn_driver_node* node,
                            tn_driver_plan_info* out_info, tn_driver_plan** out_plan) {
  if (node->operator_index != 2) {
    return host->fail(TN_ERROR_INTERNAL, 0, "an operator that the runtime cannot know was offered");
  }
  return create_plan(device, node, out_info, out_plan);
}

static struct {
  tn_driver known;
  void (*later[4])(void);
} table = {.later = {abort, abort, abort, abort}};

TN_EXPORT tn_status tenon_driver_entry(const tn_driver_host* runtime_host,
                                       const tn_driver** out_driver) {
  const tn_driver* first;
  const tn_status status = first_entry(runtime_host, &first);
  table.known = *first;
  table.known.size = sizeof table;
  table.known.abi_minor = TN_ABI_MINOR + 100;
  table.known.operators = later_operators;
  table.known.operator_count = sizeof later_operators / sizeof *later_operators;
  table.known.query = query_later;
  table.known.create_plan = plan_later;
  *out_driver = &table.known;
  return status;
}
