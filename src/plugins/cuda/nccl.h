/*
 * NCCL's calls. It reports each as an NVTX range with its size, so they are seen however NCCL was
 * linked or loaded.
 */
#pragma once

#include "plugins/cuda/nvtx_abi.h"

#define NCCL_DOMAIN "NCCL"

void nccl_learn_schema(uint64_t id, const struct nvtx_schema *schema);
void nccl_begin(const char *function, const struct nvtx_payload *payloads, size_t count);
void nccl_end(void);
