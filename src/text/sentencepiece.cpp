// Reads a SentencePiece model. Its own library has no call that gives the normalizer's table.
#include <array>
#include <charconv>
#include <cstring>

#include "base/errors.hpp"
#include "text/tables.hpp"

namespace tamis::text {
namespace {

// Steps through the fields of one protobuf message.
class ProtoFields {
 public:
  ProtoFields(std::string_view message, const std::string& where) : rest_(message), where_(&where) {}

  bool next() {
    if (rest_.empty()) return false;
    const std::uint64_t tag = varint();
    number = tag >> 3U;
    value = 0;
    bytes = {};
    switch (tag & 7U) {
      case 0:
        value = varint();
        break;
      case 1:
        bytes = take(8);
        break;
      case 2:
        bytes = take(varint());
        break;
      case 5:
        bytes = take(4);
        break;
      default:
        damaged();
    }
    return true;
  }

  [[noreturn]] void damaged() const {
    refuse("{}: not a SentencePiece model, or damaged or cut short; fetch the file again", *where_);
  }

  std::uint64_t number = 0;
  std::uint64_t value = 0;  // of a varint
  std::string_view bytes;   // of anything else

 private:
  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) damaged();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::uint64_t varint() {
    std::uint64_t result = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = static_cast<unsigned char>(take(1)[0]);
      result |= (byte & 0x7FU) << shift;
      if (byte < 0x80) return result;
    }
    damaged();
  }

  std::string_view rest_;
  const std::string* where_;
};

// Field numbers here and below are those of sentencepiece_model.proto.
struct ScoredPiece {
  std::string_view text;
  float score = 0;
  bool control = false;
};

ScoredPiece read_piece(ProtoFields fields) {
  ScoredPiece piece;
  while (fields.next()) {
    if (fields.number == 1) piece.text = fields.bytes;
    if (fields.number == 2 && fields.bytes.size() == sizeof piece.score) {
      std::memcpy(&piece.score, fields.bytes.data(), sizeof piece.score);
    }
    if (fields.number == 3) piece.control = fields.value == 3;
  }
  if (!is_utf8(piece.text)) fields.damaged();
  return piece;
}

void check_trainer(ProtoFields fields, const std::string& where) {
  const auto refuse_if = [&](bool set, std::string_view setting) {
    if (set) refuse("{}: {} is not implemented; use a folder that has tokenizer.json", where, setting);
  };
  while (fields.next()) {
    refuse_if(fields.number == 3 && fields.value != 1, "a model_type other than UNIGRAM");
    refuse_if(fields.number == 24 && fields.value != 0, "treat_whitespace_as_suffix");
    refuse_if(fields.number == 35 && fields.value != 0, "byte_fallback");
  }
}

// The score goes through the digits that tokenizer.json would hold, so both files give the same tokens.
void add_piece(const ScoredPiece& piece, Tables& tables, const std::string& where) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), double{piece.score}).ptr;
  tables.add_scored(piece.text, {digits.data(), end}, where);
}

}  // namespace

SentencePieceExtras read_sentencepiece(const fs::path& path, Tables& tables,
                                       std::span<const std::string> dictionary) {
  constexpr std::array<std::string_view, 3> kOpening = {"<unk>", "<s>", "</s>"};
  const std::string where = path.string();
  const std::string bytes = read_file(path);
  tables.reserve_for(bytes.size());
  for (const std::string_view token : {"<s>", "<pad>", "</s>", "<unk>"}) add_piece({token}, tables, where);

  SentencePieceExtras extras;
  std::size_t count = 0;
  bool has_normalizer = false;  // it comes last, so a file cut between two pieces lacks it
  ProtoFields model(bytes, where);
  while (model.next()) {
    ProtoFields inner(model.bytes, where);
    if (model.number == 1) {
      const ScoredPiece piece = read_piece(inner);
      if (count >= kOpening.size()) {
        const std::size_t line = count - kOpening.size();
        if (!dictionary.empty() && (line >= dictionary.size() || dictionary[line] != piece.text)) {
          refuse("{}: line {} of dict.txt is not its piece {}; only XLM-R's numbering is implemented", where,
                 line + 1, in_quotes(piece.text));
        }
        add_piece(piece, tables, where);
        if (piece.control) extras.control_tokens.emplace_back(piece.text);
      } else if (piece.text != kOpening[count]) {
        refuse("{}: piece {} is {}, but XLM-R's is {}; use a folder that has tokenizer.json", where, count,
               in_quotes(piece.text), in_quotes(kOpening[count]));
      }
      ++count;
    } else if (model.number == 2) {
      check_trainer(inner, where);
    } else if (model.number == 3) {
      has_normalizer = true;
      while (inner.next()) {
        if (inner.number == 2) extras.charsmap = inner.bytes;
      }
    }
  }
  if (count < kOpening.size() || !has_normalizer) model.damaged();
  for (std::size_t line = count - kOpening.size(); line < dictionary.size(); ++line)
    add_piece({dictionary[line], static_cast<float>(tables.scores.back())}, tables, where);
  add_piece({"<mask>"}, tables, where);
  tables.vocabulary.index();
  return extras;
}

}  // namespace tamis::text
