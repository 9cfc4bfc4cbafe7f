// Builds the frames of special tokens from tokenizer.json's post_processor.
#include "text/definition.hpp"
#include "text/settings.hpp"

namespace tamis::text {
namespace {

std::int32_t special_id(const Json& value, const Definition& definition, const std::string& where) {
  if (!value.is_number_unsigned() || value > INT32_MAX || !definition.has(value.get<std::int32_t>())) {
    refuse("{}: the special token id {} is not in the vocabulary", where, in_quotes(value.dump()));
  }
  return value.get<std::int32_t>();
}

// "cls" and "sep" are each [token, id].
Frames classic_frames(const JsonFields& step, const Definition& definition, bool roberta) {
  const auto special = [&](std::string_view key) {
    const Json& entry = required_list(step, key);
    return Frame::Special{special_id(entry.size() == 2 ? entry[1] : entry, definition, step.where()), 0};
  };
  const Frame::Special cls = special("cls");
  const Frame::Special sep = special("sep");
  const Frame single{{cls}, {}, {sep}};
  return {single, roberta ? Frame{{cls}, {sep, sep}, {sep}, {0, 0}} : Frame{{cls}, {sep}, {{sep.id, 1}}}};
}

// `texts` is "A" or "AB".
Frame template_frame(const JsonFields& step, std::string_view key, std::string_view texts,
                     const Definition& definition) {
  const std::string misordered =
      fmt::format("a {} template that does not hold each text once, in order", key);
  Frame frame;
  std::size_t seen = 0;
  for (const Json& entry : required_list(step, key)) {
    const JsonFields wrapper(entry, step.where());
    const Json* text = wrapper.find("Sequence");
    const JsonFields item(text != nullptr ? *text : required(wrapper, "SpecialToken"), step.where());
    const std::string name = required_string(item, "id");
    const std::int64_t type = item.integer("type_id").value_or(0);
    if (type < 0 || type > INT32_MAX) refuse("{}: type_id {} is out of range", step.where(), type);
    if (text != nullptr) {
      if (seen == texts.size() || name != texts.substr(seen, 1)) not_implemented(step, misordered);
      frame.text_types[seen++] = static_cast<std::int32_t>(type);
      continue;
    }
    const JsonFields specials(required(step, "special_tokens"), step.where());
    const JsonFields special(required(specials, name), step.where());
    auto& later = seen == texts.size() ? frame.after : frame.between;
    for (const Json& id : required_list(special, "ids")) {
      (seen == 0 ? frame.before : later)
          .push_back({special_id(id, definition, step.where()), static_cast<std::int32_t>(type)});
    }
  }
  if (seen != texts.size()) not_implemented(step, misordered);
  return frame;
}

}  // namespace

Frames build_frames(const Definition& definition, Pipeline& pipeline) {
  Frames frames;
  bool framed = false;
  for (const JsonFields& step :
       stage_steps(*definition.stages, definition.where, "post_processor", "processors")) {
    const std::string type = required_string(step, "type");
    if ((type == "ByteLevel" || type == "RobertaProcessing") && step.boolean("trim_offsets").value_or(true)) {
      pipeline.trim_offsets = true;
      pipeline.keep_prefix_space = step.boolean("add_prefix_space").value_or(true);
    }
    if (type == "ByteLevel") continue;
    if (framed) not_implemented(step, in_quotes(type) + " after another that adds special tokens");
    framed = true;
    if (type == "TemplateProcessing") {
      frames = {template_frame(step, "single", "A", definition),
                template_frame(step, "pair", "AB", definition)};
    } else if (type == "BertProcessing" || type == "RobertaProcessing") {
      frames = classic_frames(step, definition, /*roberta=*/type == "RobertaProcessing");
    } else {
      not_implemented(step, in_quotes(type));
    }
  }
  return frames;
}

}  // namespace tamis::text
