// What the bodies for embeddings, similarities and ranks ask for, beside the rules for long texts.
#pragma once

#include "server/call.hpp"
#include "server/fields.hpp"

namespace tamis::server {

// The kind that a body sent to / or /invocations is meant as, or else `usual`.
CallKind kind_meant(Fields& fields, CallKind usual, const ModelInfo& model);

// By call.kind. Both throw Refusal, also if the model is not one for the call.
void read_embedding_call(Fields& fields, const ModelInfo& model, int most_texts, Call& call);
void read_rerank_call(Fields& fields, const ModelInfo& model, int most_texts, Call& call);

}  // namespace tamis::server
