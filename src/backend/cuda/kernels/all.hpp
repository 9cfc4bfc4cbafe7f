// Every kernel. Whoever includes this has defined entry_point() and the operations at the top of kernels.cu.
#pragma once

#include "backend/cuda/kernels/elementwise.hpp"
#include "backend/cuda/kernels/int8.hpp"
#include "backend/cuda/kernels/normalize.hpp"
#include "backend/cuda/kernels/optimizer.hpp"
#include "backend/cuda/kernels/plain_attention.hpp"
#include "backend/cuda/kernels/sums.hpp"
#include "backend/cuda/kernels/tensor_attention.hpp"

namespace tamis::cuda {

template const void* entry_point<Elementwise>();
template const void* entry_point<Activate>();
template const void* entry_point<GatedActivate>();
template const void* entry_point<Rotate>();
template const void* entry_point<Gather>();
template const void* entry_point<ScatterAdd>();
template const void* entry_point<ColumnSums>();
template const void* entry_point<AddNorm>();
template const void* entry_point<AddNormBackward>();
template const void* entry_point<Pool>();
template const void* entry_point<PlainAttention<AttentionPass::forward>>();
template const void* entry_point<PlainAttention<AttentionPass::queries>>();
template const void* entry_point<PlainAttention<AttentionPass::keys>>();
template const void* entry_point<TensorAttention<AttentionPass::forward, 32, false>>();
template const void* entry_point<TensorAttention<AttentionPass::forward, 32, true>>();
template const void* entry_point<TensorAttention<AttentionPass::queries, 32, false>>();
template const void* entry_point<TensorAttention<AttentionPass::queries, 32, true>>();
template const void* entry_point<TensorAttention<AttentionPass::keys, 32, false>>();
template const void* entry_point<TensorAttention<AttentionPass::keys, 32, true>>();
template const void* entry_point<TensorAttention<AttentionPass::forward, 64, false>>();
template const void* entry_point<TensorAttention<AttentionPass::forward, 64, true>>();
template const void* entry_point<TensorAttention<AttentionPass::queries, 64, false>>();
template const void* entry_point<TensorAttention<AttentionPass::queries, 64, true>>();
template const void* entry_point<TensorAttention<AttentionPass::keys, 64, false>>();
template const void* entry_point<TensorAttention<AttentionPass::keys, 64, true>>();
template const void* entry_point<SumByBucket>();
template const void* entry_point<SquaredNorms>();
template const void* entry_point<AdamW>();
template const void* entry_point<QuantizeWeight>();
template const void* entry_point<RoundTokens>();
template const void* entry_point<Int8Matmul>();

}  // namespace tamis::cuda
