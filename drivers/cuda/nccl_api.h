// What the driver uses of NCCL 2.14 or later. Where nccl.h is found, declarations_check.cpp
// compares all of it with that.
#pragma once

#include "drivers/cuda/api.h"

namespace tenon::cuda {

enum class NcclResult : int { success = 0, invalid_usage = 5, in_progress = 7 };

enum class NcclType : int {
  i8 = 0,
  u8 = 1,
  i32 = 2,
  u32 = 3,
  i64 = 4,
  u64 = 5,
  f16 = 6,
  f32 = 7,
  f64 = 8,
  bf16 = 9,
};

enum class NcclReduction : int { sum = 0, product = 1, maximum = 2, minimum = 3, average = 4 };

using NcclComm = struct NcclCommObject*;

struct NcclId {
  char bytes[128];
};

// As version 2.14 had it. Later ones take their defaults for the fields that they added.
struct NcclConfig {
  size_t size = sizeof(NcclConfig);
  unsigned magic = 0xCAFEBEEF;
  unsigned version = 21400;
  int blocking = 0;
};

struct NcclApi {
  SharedLibrary library{"TENON_NCCL_LIBRARY", {"libnccl.so.2"}, "NCCL (libnccl2)"};

  Symbol<"ncclGetErrorString", const char*(NcclResult)> error_text{library};
  Symbol<"ncclGetLastError", const char*(NcclComm)> last_error{library};
  Symbol<"ncclGetUniqueId", NcclResult(NcclId*)> create_id{library};
  Symbol<"ncclCommInitRankConfig", NcclResult(NcclComm*, int ranks, NcclId, int rank, NcclConfig*)>
      create_comm{library};
  Symbol<"ncclCommGetAsyncError", NcclResult(NcclComm, NcclResult*)> progress{library};
  Symbol<"ncclCommFinalize", NcclResult(NcclComm)> flush{library};
  Symbol<"ncclCommDestroy", NcclResult(NcclComm)> destroy{library};
  Symbol<"ncclCommAbort", NcclResult(NcclComm)> abort{library};
  Symbol<"ncclGroupStart", NcclResult()> start_group{library};
  Symbol<"ncclGroupEnd", NcclResult()> end_group{library};

  using Reducing = NcclResult(const void*, void*, size_t, NcclType, NcclReduction, NcclComm,
                              Stream);
  Symbol<"ncclAllReduce", Reducing> all_reduce{library};
  Symbol<"ncclReduceScatter", Reducing> reduce_scatter{library};
  Symbol<"ncclAllGather", NcclResult(const void*, void*, size_t, NcclType, NcclComm, Stream)>
      all_gather{library};
  Symbol<"ncclBroadcast",
         NcclResult(const void*, void*, size_t, NcclType, int root, NcclComm, Stream)>
      broadcast{library};
  Symbol<"ncclSend", NcclResult(const void*, size_t, NcclType, int peer, NcclComm, Stream)> send{
      library};
  Symbol<"ncclRecv", NcclResult(void*, size_t, NcclType, int peer, NcclComm, Stream)> receive{
      library};
};

}  // namespace tenon::cuda
